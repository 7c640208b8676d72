import numpy as np
import pytest
from scipy.sparse import csr_matrix

import fvac
from fvac.engine.engine import Engine

P = np.array([[[0.5, 0.5], [1.0, 0.0]], [[0.0, 1.0], [0.25, 0.75]]])
R = np.array([[0.0, -1.0], [2.0, 3.0]])
PER_MOVE = np.repeat(R.T[:, :, None], 2, axis=2)


@pytest.mark.parametrize(
    ("moves", "rewards"),
    [
        (P, R),
        (P.tolist(), R.tolist()),
        ([csr_matrix(matrix) for matrix in P], R),
        (P, PER_MOVE),
        (P, [csr_matrix(matrix) for matrix in PER_MOVE]),
        (P * (1 - 1e-7), R),
    ],
)
def test_every_form_of_a_table_has_the_same_optimum(moves, rewards):
    solution = fvac.solve(fvac.TabularMDP(moves, rewards))
    assert solution.value == pytest.approx(2.2)
    assert solution.distribution == pytest.approx({0: 0.2, 1: 0.8})


def test_a_table_is_sampled_as_it_is_written():
    table = fvac.TabularMDP(P, R, start=[0.1, 0.9], names=["low", "high"])
    engine, slots = Engine(table, 0), np.arange(10_000)
    engine.reserve(len(slots))
    engine.reset(slots)
    assert engine.observations(slots).count("low") == pytest.approx(1000, abs=4 * 30)
    rewards = engine.advance(slots, 1)["reward"]
    assert engine.observations(slots).count("low") == pytest.approx(2250, abs=4 * 42)
    assert set(rewards) == {-1, 3}


def test_forbidden_actions_and_durations_change_the_optimum():
    table = fvac.TabularMDP(P, R, allowed=[[1, 0], [1, 1]], durations=[2, 1])
    assert fvac.solve(table).value == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((P * 0.9, R), "sum to 0.9"),
        ((P * [[[1], [0]]], R), "state 1 and action 0 sum to 0"),
        ((P, R * np.nan), "reward of nan"),
        (([[[1.5, -0.5], [1, 0]]], [0, 0]), "probability of -0.5"),
        ((P, np.zeros((3, 2))), "R must have the shape"),
        ((P[0], R), "square matrix"),
        ((P, R, 2), "start must be a state"),
    ],
)
def test_a_bad_table_is_named(arguments, cause):
    with pytest.raises(fvac.FvacError, match=cause):
        fvac.TabularMDP(*arguments)


def queue(jobs, action):
    yield fvac.transition(1.0, min(jobs + 1, 3), reward=jobs == 3, tally=1)
    if jobs:
        yield fvac.transition(2.0, jobs - 1)


@pytest.mark.parametrize(
    ("quantity", "exact"), [("probability", 1 / 15), ("ratio", 1 / 15), ("time_to_event", 11)]
)
def test_a_model_of_rates_is_solved_exactly(quantity, exact):
    solution = fvac.solve(fvac.RateModel(0, queue), event=lambda jobs: jobs == 3, quantity=quantity)
    assert solution.value == pytest.approx(exact)


def test_a_huge_model_is_refused_at_once():
    with pytest.raises(fvac.FvacError, match="too many"):
        fvac.solve(fvac.problem("routing", room=10**6))


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (lambda _: 7, "neither an action"),
        ({0: 1}, "no entry for the observation 1"),
        (lambda _, draws=iter([0, 1] * 9): next(draws), "two answers"),  # noqa: B008
    ],
)
def test_a_bad_policy_is_named(policy, cause):
    with pytest.raises(fvac.FvacError, match=cause):
        fvac.solve(fvac.TabularMDP(P, R), policy)


def test_a_solution_gives_each_state_s_value():
    swap = fvac.TabularMDP([[[0, 1], [1, 0]]], [3, 0], names=["pay", "rest"], start="pay")
    assert fvac.solve(swap, discount=0.5).values == pytest.approx({"pay": 4, "rest": 2})
    assert fvac.solve(swap).values == pytest.approx({"pay": 0.75, "rest": -0.75})
