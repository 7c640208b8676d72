import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fvac
from fvac.policies.text import policy_text
from fvac.policies.thresholds import ThresholdPolicy

QUEUE = fvac.problem("speed-queue")


def lines(policy, observations, problem=QUEUE):
    return [line.split() for line in policy_text(problem, policy, observations).splitlines()]


def test_a_threshold_is_two_runs():
    assert lines(fvac.solve(QUEUE).policy, range(31))[1:] == [
        ["0", "to", "7", "0"],
        ["8", "to", "30", "1"],
    ]


@given(st.lists(st.integers(0, 2), min_size=1, max_size=40))
def test_runs_give_the_policy_back(actions):
    rows = lines(lambda jobs: actions[jobs[0]], np.arange(len(actions))[::-1, None])[1:]
    assert [int(r[-1]) for r in rows for _ in range(int(r[0]), int(r[-2]) + 1)] == actions


def test_pairs_make_a_grid_that_marks_the_unseen():
    assert lines(sum, [(0, 0), (0, 5), (1, 0)])[1:] == [
        ["0", "5"],
        ["0", "0", "5"],
        ["1", "1", "·"],
    ]


def test_names_are_listed():
    assert lines(len, ["up", "down"])[1:] == [["up", "2"], ["down", "4"]]


def test_thresholds_are_given_by_class():
    network = fvac.problem("loss-network")
    policy = ThresholdPolicy((4, 6), network.classes, network.actions)
    assert lines(policy, [], network)[1:] == [["0", "4"], ["1", "6"]]


def test_a_maze_is_drawn():
    assert lines(lambda place: 1, [], fvac.problem("maze-4x5"))[-1] == ["S→", "→", "→", "#", "F"]


@pytest.mark.parametrize(
    "observations", [[], range(200), [(0, 0, 0)], [(0.5, 0.5)], [(n, 0) for n in range(99)]]
)
def test_what_does_not_fit_has_no_text(observations):
    assert policy_text(QUEUE, lambda seen: int(np.sum(seen)) % 2, observations) is None
