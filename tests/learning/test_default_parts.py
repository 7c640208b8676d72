"""The default learner's particles, model, critic and allocation, each against its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fvac
from fvac.empirical.allocation import allocate
from fvac.empirical.pooling import DIRECTIONS, pool_across_actions
from fvac.empirical.shrinkage import positions, shrink_across_cells
from fvac.engine.engine import Engine
from fvac.learning.tabular import critic
from fvac.learning.tabular.actor import improve
from fvac.learning.tabular.sampler import Sampler
from fvac.markov.objective import AVERAGE

SIZE = 40


def sampled(problem, each):
    """A sampler that has taken `each` steps from every cell and action."""
    sampler = Sampler(Engine(fvac.problem(problem), 0, learning=True), AVERAGE)
    sampler.run(1, np.zeros((0, sampler.engine.actions), int), resets=1)
    while sampler.visits.min() < each:
        sampler.run(10**9, (each - sampler.visits).astype(int))
    return sampler


def model_of(sampler):
    return critic.restarting_model(
        sampler.counts.used, sampler.starts, sampler.engine.actions, AVERAGE, 1e12
    )


def ring(ups, downs):
    """Chances of a step up, by state, and of a step down, by action."""
    moves = np.zeros((len(downs), SIZE, SIZE))
    for action, down in enumerate(downs):
        for state, up in enumerate(ups):
            moves[action, state, (state + np.arange(-1, 2)) % SIZE] = down, 1 - up - down, up
    return fvac.TabularMDP(moves, np.zeros(SIZE)), moves


def error(model, sampler, moves):
    """The root mean square error of the model's chances, whose rows must each sum to 1."""
    states, chances = np.array(sampler.engine.cells.keys), model.branches["probability"]
    pairs = model.pairs
    cells, actions = np.divmod(pairs, len(moves))
    assert np.bincount(pairs, chances) == pytest.approx(1)
    true = moves[actions, states[cells], states[model.branches["target"]]]
    return np.sqrt(np.mean((chances - true) ** 2))


def test_particles_meet_each_need_exactly_and_count_each_step():
    sampler = sampled("routing", 30)
    assert sampler.cells == 13 * 13
    assert (sampler.visits == 30).all()
    assert sampler.engine.steps == 1 + sampler.visits.sum()
    assert sampler.counts.used["weight"].sum() == sampler.visits.sum()


def test_exploring_tries_each_action_once():
    sampler = Sampler(Engine(fvac.problem("deep-sea"), 0, learning=True), AVERAGE)
    assert sampler.run(10**6, np.zeros((0, 2), int), resets=1, exploring=True) == 1 + 30 * 31
    assert (sampler.visits == 1).all()


def test_critic_and_actor_reach_the_optimum_of_a_known_model():
    model = model_of(sampled("deep-sea", 1))
    actions = np.zeros(len(model.visits), int)
    evaluation = improve(model, actions)
    advantages = critic.advantages(model, actions, evaluation).mean
    assert evaluation.gain == pytest.approx(0.033, rel=1e-9)
    assert advantages.max(axis=1) == pytest.approx(0, abs=1e-9)


def test_the_critic_measures_the_noise_of_rewards():
    problem = fvac.Simulator(
        0, lambda state, action, rng: fvac.outcome(0, rng.normal(action, 3)), 2
    )
    model, actions = model_of(sampled(problem, 2500)), np.zeros(1, int)
    errors = critic.advantages(model, actions, improve(model, actions))
    assert errors.deviation[0] == pytest.approx([3, 3], abs=4 * 3 / np.sqrt(2 * 2500))
    assert errors.mean[0] == pytest.approx([-1, 0], abs=4 * 3 * np.sqrt(2 / 2500))


@pytest.mark.parametrize(
    ("ups", "each", "bound"),
    [
        (np.full(SIZE, 0.3), 100, 0.5),
        (np.linspace(0.1, 0.5, SIZE), 100, 1.02),
        (np.linspace(0.29, 0.31, SIZE), 20_000, 1.02),
    ],
    ids=["alike", "unlike", "nearly alike"],
)
def test_sharing_between_cells_helps_where_they_are_alike_and_does_no_harm(ups, each, bound):
    problem, moves = ring(ups, (0.2, 0.4))
    sampler = sampled(problem, each)
    model = model_of(sampler)
    plain = error(model, sampler, moves)
    shrink_across_cells(model, positions(sampler.engine.cells.keys))
    assert error(model, sampler, moves) < bound * plain


@pytest.mark.parametrize(("downs", "bound"), [((0.3, 0.3, 0.3), 0.75), ((0.1, 0.25, 0.4), 1.0)])
def test_sharing_between_actions_helps_with_the_outcomes_that_they_do_not_affect(downs, bound):
    problem, moves = ring(np.linspace(0.1, 0.5, SIZE), downs)
    sampler, priors = sampled(problem, 400), np.full(DIRECTIONS, 0.5)
    for _ in range(10):
        model = model_of(sampler)
        priors = pool_across_actions(model, model.visits, priors)
    assert error(model, sampler, moves) < bound * error(model_of(sampler), sampler, moves)


def test_positions_keep_moves_alike():
    first, second, third, fourth = positions([(0, 5), (1, 5), (7, -2), (8, -2)]).tolist()
    assert (second - first) % 2**64 == (fourth - third) % 2**64
    assert len(set(positions([(0, 1), (1, 0), (0, "a"), (0, "b"), (0, 0.5)]))) == 5


@given(
    arrays(float, (6, 2), elements=st.just(0.0) | st.floats(1e-30, 1e30)),
    arrays(float, (6, 2), elements=st.integers(0, 1000)),
    st.integers(0, 10_000),
    st.floats(0.01, 0.99),
)
def test_allocate_fills_the_lowest_levels_first(weights, visits, steps, point):
    allocation = allocate(weights, visits, steps, point)
    assert allocation.sum() == steps * weights.any()
    assert not allocation[weights == 0].any()
    if allocation.any():
        after, raised, wanted = visits + allocation, allocation > 0, weights > 0
        highest = ((after - 1)[raised] / weights[raised]).max()
        assert highest <= ((after + 1)[wanted] / weights[wanted]).min()
