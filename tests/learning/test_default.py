"""The default learner, through `fvac.train`, against exact optima."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fvac
from fvac.models.matrices import TableSimulator


def shortfall(problem, steps, seed=0, scored=None, **aim):
    """How far the learned policy is from the optimum, relative to it."""
    policy = fvac.train(problem, steps, seed, **aim).policy
    best, reached = (fvac.solve(scored or problem, rule, **aim).value for rule in (None, policy))
    return (best - reached) / abs(best)


def edited(name, edit, objective="average", **parameters):
    """A built-in's table, after `edit` has changed its entries."""
    table = fvac.problem(name, **parameters).tabulate()
    entries = table.entries.copy()
    edit(entries)
    return TableSimulator(replace(table, entries=entries), objective=objective)


def random_table(seed, states, actions):
    """Sparse transitions, positive rewards, unequal durations, and some actions not allowed."""
    rng = np.random.default_rng(seed)
    moves = np.zeros((actions, states, states))
    for row in moves.reshape(-1, states):
        row[rng.choice(states, 2, replace=False)] = rng.dirichlet([4, 4])
    allowed = rng.random((states, actions)) < 0.7
    allowed[np.arange(states), rng.integers(actions, size=states)] = True
    rewards, durations = rng.uniform(0.2, 2, (2, states, actions))
    return fvac.TabularMDP(moves, rewards, durations=durations, allowed=allowed)


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("maze-4x5", 2160),
        ("maze-6x8", 1040),
        ("maze-20x20", 17_000),
        ("deep-sea", 1700),
        ("speed-queue", 228_000),
        ("routing", 200_000),
        ("admission", 200_000),
        ("loss-network", 500_000),
    ],
)
def test_solves_the_built_ins(name, steps):
    assert shortfall(name, steps) < 0.1


@pytest.mark.parametrize(("name", "truncation"), [("speed-queue", 160), ("routing", 20)])
def test_an_endless_frontier_neither_hides_the_overflow_nor_takes_all_steps(name, truncation):
    endless, scored = (fvac.problem(name, room=room) for room in (10**6, truncation))
    assert shortfall(endless, 120_000, scored=scored) < 0.1


@settings(max_examples=25)
@given(
    st.integers(0, 999),
    st.integers(2, 12),
    st.integers(2, 5),
    st.sampled_from(["average", "discounted"]),
)
def test_solves_random_tables(seed, states, actions, objective):
    problem = random_table(seed, states, actions)
    assert shortfall(problem, 30_000, seed, objective=objective, discount=0.8) < 0.02


@settings(max_examples=15)
@given(st.integers(1, 400))
def test_any_budget_is_kept_and_gives_a_legal_policy(steps):
    problem = random_table(0, 8, 3)
    training = fvac.train(problem, steps)
    assert 0.9 * steps <= training.steps <= steps
    assert all(problem.allowed(state)[training.policy(state)] for state in range(8))


@pytest.mark.parametrize("name", ["maze-6x8", "speed-queue", "routing"])
@pytest.mark.parametrize("factor", [2.0**30, 2.0**-30, 2.0**600])
def test_the_unit_of_reward_changes_nothing(name, factor):
    def run(factor):
        problem = edited(name, lambda entries: entries["reward"].__imul__(factor))
        training = fvac.train(problem, 20_000)
        rows = [{**row, "estimate": row["estimate"] / factor} for row in training.history]
        return rows, training.policy.choose(training.observations).tolist()

    assert run(factor) == run(1.0)


def test_a_longer_run_begins_as_a_shorter_one():
    short, long = (fvac.train("routing", steps, seed=3).history for steps in (3000, 9000))
    assert short[:-1] == long[: len(short) - 1]
    assert short[:-1] != fvac.train("routing", 3000, seed=4).history[:-1]


@pytest.mark.parametrize(
    ("objective", "action"), [("average", 0), ("episodic", 1), ("discounted", 2)]
)
def test_each_objective_has_its_own_answer(objective, action):
    """After a wait of (0.1, 20, 2), the episode ends with a reward of (1, 10, 5)."""

    def step(state, action, rng):
        if state == "start":
            return fvac.outcome(action, duration=rng.uniform(0.9, 1.1) * (0.1, 20, 2)[action])
        return fvac.outcome("over", (1.0, 10.0, 5.0)[state], duration=0.0, done=True)

    problem = fvac.Simulator("start", step, 3)
    training = fvac.train(problem, 1000, objective=objective, discount=0.9)
    assert training.policy("start") == action
    expected = {"average": 10, "episodic": 10, "discounted": 5 * 0.9**2}[objective]
    assert training.history[-1]["estimate"] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(("discount", "action"), [(0.0, 0), (0.4, 0), (0.6, 1), (1.0, 1)])
def test_the_discount_decides_between_1_now_and_2_later(discount, action):
    def step(waited, action, rng):
        return fvac.outcome(1, 2.0 if waited else 1.0 - action, done=bool(waited or not action))

    training = fvac.train(
        fvac.Simulator(0, step, 2), 200, objective="discounted", discount=discount
    )
    assert training.policy(0) == action


def test_finds_the_end_when_every_step_costs_the_same():
    def edit(entries):
        entries["done"], entries["reward"] = entries["reward"] > 0, -1

    assert shortfall(edited("maze-20x20", edit, "episodic"), 30_000) < 0.1


def test_puts_off_a_rare_end():
    def edit(entries):
        entries["done"], entries["reward"] = entries["reward"] < -10, 1 - entries["row"] % 2 / 2

    problem = edited("speed-queue", edit, "episodic", capacity=20)
    assert fvac.solve(problem).value > 1e11
    assert shortfall(problem, 100_000) < 0.1


def test_a_small_sure_reward_does_not_end_the_search():
    """RiverSwim: action 1 swims against a current, to a reward 200 times as large."""
    size = 40
    moves, rewards = np.zeros((2, size, size)), np.zeros((size, 2))
    for place in range(size):
        moves[0, place, max(place - 1, 0)] = 1
        np.add.at(
            moves[1, place], np.clip(place + np.arange(-1, 2), 0, size - 1), [0.05, 0.6, 0.35]
        )
    rewards[0, 0], rewards[-1, 1] = 0.005, 1
    assert shortfall(fvac.TabularMDP(moves, rewards), 2000) < 0.01


def test_a_stored_state_does_not_freeze_what_it_hides():
    """A bet on a hidden coin pays 1 with probability 0.3 or 0.7, by the start; passing pays 0.5."""

    def start(rng):
        table = int(rng.integers(6))
        return table, bool(rng.random() < (0.3, 0.7)[table % 2])

    def step(state, action, rng):
        return fvac.outcome(state, float(state[1]) if action else 0.5, done=True)

    problem = fvac.Simulator(start, step, 2, observe=lambda state: state[0], objective="episodic")
    assert fvac.train(problem, 10_000).policy.choose(range(6)).tolist() == [0, 1] * 3


@pytest.mark.parametrize("law", [[0.25] * 4, [0.7, 0.3], [0.6, 0.2, 0.15, 0.05]], ids=str)
def test_meets_every_start(law):
    """No step leads from one start to another, and each has its own best action."""
    moves, best = np.array([np.eye(len(law))] * 2), np.arange(len(law)) % 2
    problem = fvac.TabularMDP(moves, np.eye(2)[best], start=law)
    for seed in range(10):
        assert sorted(fvac.train(problem, 10_000, seed).policy.keys) == list(range(len(law)))
    assert shortfall(problem, 10_000) < 1e-9


def test_a_cell_function_names_the_rows_of_the_policy():
    training = fvac.train("admission", 5000, cell=lambda jobs: min(jobs, 5))
    assert sorted(training.policy.keys) == list(range(6))


def test_without_a_budget_it_stops_soon_after_it_has_settled():
    training = fvac.train("maze-6x8")
    assert training.steps < 50_000
    assert training.notes == []
    assert fvac.solve("maze-6x8", training.policy).value == pytest.approx(1 / 23)


def test_says_when_no_reward_was_seen_and_when_the_frontier_still_grew():
    def notes(problem, steps):
        text = " ".join(fvac.train(problem, steps).notes)
        return "No reward" in text, "frontier" in text

    assert notes("maze-20x20", 300) == (True, True)
    assert notes(edited("maze-4x5", lambda entries: entries["reward"].fill(0)), None) == (
        True,
        False,
    )
    assert notes("deep-sea", 300) == (False, True)


def test_has_no_settings():
    with pytest.raises(fvac.FvacError, match="Unknown setting 'particles'"):
        fvac.train("maze-4x5", 100, particles=10)
