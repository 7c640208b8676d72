"""Optima that absolute tolerances, or plain policy iteration, would miss."""

from dataclasses import replace

import numpy as np
import pytest

from fvac.errors import FvacError
from fvac.markov import evaluate, optimize
from fvac.markov.objective import AVERAGE, EPISODIC

from .builders import END, build, listed, uniform


def test_a_queue_serves_fast_well_before_a_rare_overflow():
    def outcomes(jobs, fast):
        service = (0.45, 0.7)[fast]
        yield 0.2, min(jobs + 1, 30), -fast - 1e13 * (jobs == 30)
        yield service, max(jobs - 1, 0), -fast
        yield 0.8 - service, jobs, -fast

    optimum = optimize(build(31, 2, outcomes))
    assert optimum.actions.tolist() == [0] * 8 + [1] * 23
    assert optimum.value == pytest.approx(-1.92927e-3, rel=1e-5)


@pytest.mark.parametrize("initial", [None, [0] * 169, [2] * 169])
def test_a_tiny_optimum_is_found_beside_huge_costs(initial):
    def outcomes(state, action):
        jobs = divmod(state, 13)
        if action == 2 or jobs[action] == 12:
            yield 0.3, state, -1 if action == 2 else -1e9
        else:
            yield 0.3, state + (13, 1)[action], 0
        yield 0.3, state - 13 * (jobs[0] > 0), 0
        yield 0.4, state - (jobs[1] > 0), 0

    optimum = optimize(build(169, 3, outcomes), initial=initial)
    assert optimum.value == pytest.approx(-3.78484e-10, rel=1e-5, abs=0)


@pytest.mark.parametrize("length", [100, 3000])
def test_a_distant_reward_is_found_from_a_policy_that_all_but_never_earns(length):
    def outcomes(state, forward):
        if state == length:
            return [(1, 0, 1)]
        return [(0.25, state + 1, 0), (0.75, state if forward else max(state - 1, 0), 0)]

    optimum = optimize(build(length + 1, 2, outcomes), initial=np.zeros(length + 1, int))
    assert optimum.value == pytest.approx(1 / (4 * length + 1), rel=1e-10)


def test_the_time_to_a_failure_is_lengthened_at_the_bottom_of_its_well():
    def outcomes(jobs, careful):
        up = (0.25, 0.2)[careful]
        return [(up, jobs + 1 if jobs < 99 else END, 1), (1 - up, max(jobs - 1, 0), 1)]

    optimum = optimize(build(100, 2, outcomes), EPISODIC)
    assert optimum.actions.all()
    assert optimum.value == pytest.approx(sum(5 * (4**jobs - 1) / 3 for jobs in range(1, 101)))


@pytest.mark.parametrize("objective", [AVERAGE, EPISODIC])
def test_the_better_of_two_remote_exits_is_favoured(objective):
    def outcomes(state, rightward):
        if state in (0, 200):
            return [(1, state if objective.is_average else END, state / 200)]
        up = (0.75 if state < 100 else 0.25) + 0.001 * rightward
        return [(up, state + 1, 0), (1 - up, state - 1, 0)]

    model = build(201, 2, outcomes, start=100)
    optimum = optimize(model, objective)
    assert optimum.actions[1:-1].all()
    rightward = evaluate(model, np.tile([0, 1], (201, 1)), objective)
    assert optimum.value == pytest.approx(rightward.value)


def test_both_of_two_wells_are_optimized():
    def outcomes(state, action):
        up = (0.25 if state < 100 else 0.75) + 0.001 * action
        return [(up, min(state + 1, 199), state >= 100), (1 - up, max(state - 1, 0), state >= 100)]

    assert optimize(build(200, 2, outcomes)).actions.all()


def test_a_risk_too_small_to_change_the_gain_is_not_taken_for_ever():
    safe, tempting = [(1, 0, 1)], [(1, 1, 5)]
    optimum = optimize(
        listed([[safe, tempting], [[(1, 0, 5), (1e-30, 2, 0)], []], [[(1, 2, 0)], []]])
    )
    assert (optimum.actions[0], optimum.value) == (0, 1)


@pytest.mark.parametrize("initial", [None, [0] * 6, [1] * 6])
@pytest.mark.parametrize("prize", [0, 1])
def test_ties_go_to_the_earliest_end(initial, prize):
    def outcomes(state, action):
        target = state + action
        return [(1, target, 0) if target < 6 else (1, END, prize)]

    optimum = optimize(build(6, 3, outcomes), EPISODIC, initial=initial)
    assert optimum.value == prize
    assert optimum.actions[[0, 2, 4]].tolist() == [2, 2, 2]


def test_a_prize_is_not_put_off_for_ever_when_no_episode_ends():
    model = listed([[[(1, 0, 0)], [(1, 1, 1)]], [[(1, 1, 0)], []]])
    assert optimize(model, EPISODIC, initial=[0, 0]).actions[0] == 1


def test_a_free_loop_beats_paying_to_end():
    model = listed([[[(1, END, -1)], [(1, 1, 0)]], [[(1, END, -2)], [(1, 0, 0)]]])
    optimum = optimize(model, EPISODIC, initial=[0, 0])
    assert (optimum.actions.tolist(), optimum.value) == ([1, 1], 0)


def test_a_loop_in_which_time_stops_is_avoided_unless_it_pays():
    model = replace(listed([[[(1, 0, 0)], [(1, 0, -4)]]]), durations=np.array([[0.0, 2.0]]))
    assert optimize(model).value == -2
    with pytest.raises(FvacError, match="duration 0"):
        optimize(replace(model, rewards=np.array([[1.0, -4.0]])))
    with pytest.raises(FvacError, match="duration 0"):
        optimize(replace(model, durations=np.zeros((1, 2))))


def test_forbidden_actions_are_ignored_whatever_they_hold():
    model = replace(listed([[[], [(1, 0, -1)]]]), rewards=np.array([[np.nan, -1]]))
    optimum = optimize(model, initial=[0])
    assert optimum.actions.tolist() == [1]
    assert optimum.value == evaluate(model, uniform(model)).value == -1
