"""The benchmarks' random models are right, and so is the estimator on them."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import fvac

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))

import random_models
from exact_answers import Chain, Move, exact_value, total_rate
from hidden_models import MODELS
from reliability import run_random_case

# Rates that are the chances of coins too, as `ticks` needs.
MILD_MOVES = [
    Move(0.3, (0, 1), reward=2.0),
    Move(0.05, (1, 0), reward=-1.0),
    Move(0.15, (1, 2), done=True),
    Move(0.25, (0, 0), tally=1.0),
]
MILD = Chain(
    start={(1, 1): 1.0},
    moves={(1, 1): MILD_MOVES} | {move.after: [Move(0.5, (1, 1))] for move in MILD_MOVES},
    event=frozenset(),
)
WRITINGS = [(way, False) for way in random_models.WAYS if way != "TabularMDP"]
WRITINGS += [(way, True) for way in random_models.COMPILABLE_WAYS]


def solved(chain, way, quantity):
    problem = random_models.written(chain, way, compiled=False)
    return fvac.solve(problem, event=lambda state: state in chain.event, quantity=quantity).value


@pytest.mark.parametrize("seed", range(60))
def test_the_exact_value_agrees_with_solve(seed):
    design = random_models.random_design(seed, most_states=80)
    chain = random_models.as_run(design.chain, design.way)
    if design.structure == "classes" and design.quantity == "ratio":
        pytest.skip("solve gives the ratio of the classes' means, not the mean of their ratios")
    if len(chain.start) > 1 and design.quantity == "time_to_event":
        pytest.skip("solve cannot restart a RateModel at random")
    way = "TabularMDP" if design.way == "TabularMDP" else "RateModel"
    value = sum(
        probability * solved(chain._replace(start={state: 1.0}), way, design.quantity)
        for state, probability in chain.start.items()
    )
    assert design.exact == pytest.approx(value, rel=1e-6, abs=0)


def test_each_closed_class_has_its_own_ratio():
    moves = {
        0: [Move(1.0, 1), Move(3.0, 2)],
        1: [Move(1.0, 1, reward=8.0, tally=1.0)],
        2: [Move(5.0, 2, reward=8.0, tally=2.0)],
    }
    value = exact_value(Chain({0: 1.0}, moves, frozenset()), "ratio")
    assert value == pytest.approx(8 / 4 + 4 * 3 / 4)


def assert_frequencies(outcomes, law):
    counts = Counter(outcomes)
    assert counts.keys() == law.keys()
    for outcome, probability in law.items():
        expected = probability * len(outcomes)
        assert abs(counts[outcome] - expected) < 4 * np.sqrt(expected * (1 - probability))


@pytest.mark.parametrize(("way", "compiled"), WRITINGS)
def test_each_way_has_the_law_of_its_chain(way, compiled):
    problem = random_models.written(MILD, way, compiled=compiled)
    rng = np.random.default_rng(0)
    steps = [problem.step(problem.start, 0, rng, problem.parameters) for _ in range(4000)]

    moves = random_models.as_run(MILD, way).moves[problem.start]
    total = total_rate(moves)
    law = {(move.after, move.reward, move.done, move.tally): move.rate / total for move in moves}
    assert_frequencies([(step.state, step.reward, step.done, step.tally) for step in steps], law)
    duration = np.mean([step.duration for step in steps])
    assert duration == pytest.approx(1 / total, rel=4 / np.sqrt(len(steps)))


@pytest.mark.parametrize("compiled", [False, True])
def test_a_random_start_has_its_law(compiled):
    chain = MILD._replace(start={(1, 1): 0.6, (0, 1): 0.1, (1, 2): 0.3})
    problem = random_models.written(chain, "one_draw", compiled=compiled)
    rng = np.random.default_rng(0)
    assert_frequencies([problem.first_state(rng) for _ in range(4000)], chain.start)


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("reliable n=6 e=0.01, race", 1.805e-7),
        ("reliable n=6 e=1e-05, race", 1.719e-19),
        ("Pareto wait", 2.49e-9),
        ("futile cycle", 1.738e-7),
    ],
)
def test_the_hidden_models_have_their_known_values(name, known):
    assert MODELS[name]().exact == pytest.approx(known, rel=3e-3, abs=0)


def test_estimates_of_small_random_models_are_reliable_and_right():
    cases = [random_models.random_case(seed, most_states=30) for seed in range(30)]
    runs = [run_random_case(case, seed) for seed, case in enumerate(cases)]
    reliable = [run for run in runs if run.reliable]
    assert len(reliable) >= 28
    assert np.mean([run.held for run in reliable]) >= 0.85
    assert max(run.factor for run in reliable) < 1.6
