"""Models whose states can be listed: each step is probed, and the chain is solved."""

import math
import random

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fvac
from fvac.estimation.tabular.sensitivity import Solution


def assert_right(result, exact):
    """Twice the interval's width, so that no seed fails by chance."""
    assert result.reliable, result.reason
    assert abs(result.value - exact) <= result.high - result.low
    assert result.value == pytest.approx(exact, rel=0.35, abs=0)


def hitting(step, steps=2e5):
    """The chance that the step from state 0 leads to state 1."""
    model = fvac.Simulator(0, step, event=lambda state: state == 1)
    return fvac.estimate(model, quantity="hitting", steps=steps, rel_error=0.05, workers=1)


@settings(max_examples=25)
@given(st.floats(0, 0.99), st.floats(2, 12))
def test_a_thin_slice_between_two_outcomes_is_found_wherever_it_is(place, digits):
    def step(state, action, rng):
        point = rng.random() - place
        return fvac.outcome(2 if point < 0 else 1 if point < 10**-digits else 3, done=True)

    assert hitting(step, steps=3000).value == pytest.approx(10**-digits, rel=0.02, abs=0)


RARE_DRAWS = {
    "lower tail": (lambda rng: rng.random() < 1e-20, 1e-20),
    "upper tail": (lambda rng: rng.exponential() > 40, math.exp(-40)),
    "both coins": (lambda rng: (rng.random(2) < 1e-6).all(), 1e-12),
    "nested coins": (lambda rng: rng.random() < 1e-4 and rng.random() < 1e-7, 1e-11),
    "a race": (lambda rng: rng.exponential(1e9) < rng.exponential(1.0), 1e-9),
    "given chances": (lambda rng: rng.choice(3, p=[0.5, 1e-40, 0.5]) == 1, 1e-40),
    "a count": (lambda rng: rng.poisson(1e-3) >= 3, 1e-9 / 6),
}


@pytest.mark.parametrize("name", RARE_DRAWS)
def test_rarity_in_one_step(name):
    happens, exact = RARE_DRAWS[name]
    result = hitting(lambda state, action, rng: fvac.outcome(1 if happens(rng) else 2, done=True))
    assert_right(result, exact)
    assert result.steps < 1e5


def test_a_rejection_loop_ends_and_keeps_its_law():
    def step(state, action, rng):
        while (point := rng.random()) > 0.25:
            pass
        return fvac.outcome(1 if point < 1e-8 else 2, done=True)

    assert_right(hitting(step), 4e-8)


def test_a_second_coin_is_tried_behind_an_outcome_that_is_known():
    def step(state, action, rng):
        if rng.random() < 0.9:
            return fvac.outcome(2, done=True)
        return fvac.outcome(1 if rng.random() < 1e-6 else 2, done=True)

    assert_right(hitting(step), 1e-7)


def test_a_wide_slice_inside_one_outcome_is_met_in_a_rare_state():
    def step(state, action, rng):
        if state == 0:
            return fvac.outcome(2) if rng.random() < 1e-9 else fvac.outcome(3, done=True)
        return fvac.outcome(1 if 0.1 < rng.random() < 0.3 else 3, done=True)

    assert_right(hitting(step), 2e-10)


def test_a_rare_start():
    model = fvac.Simulator(
        lambda rng: int(rng.random() < 1e-9),
        lambda state, action, rng: fvac.outcome(state, reward=1e12 * state + 1, done=True),
    )
    assert_right(fvac.estimate(model, quantity="return", workers=1), 1001)


def test_a_rare_action_of_the_policy():
    model = fvac.Simulator(
        0, lambda state, action, rng: fvac.outcome(action, reward=action), actions=2
    )
    assert_right(fvac.evaluate(model, lambda state: [1 - 1e-12, 1e-12], workers=1), 1e-12)


def test_a_mode_that_the_observation_hides():
    def step(state, action, rng):
        mode = state[1] ^ (rng.random() < 1e-9)
        return fvac.outcome((int(rng.random() < (0.5 if mode else 1e-3)), mode))

    model = fvac.Simulator((0, 0), step, observe=lambda state: state[0])
    assert_right(fvac.estimate(model, event=lambda seen: seen == 1, workers=1), 0.2505)


def test_a_clock_is_followed_until_it_comes_round():
    @numba.njit
    def step(state, action, rng):
        up = rng.random() < (0.5 if state[1] >= 2000 else 0.1)
        return fvac.outcome((int(up), (state[1] + 1) % 4000))

    result = fvac.estimate(fvac.Simulator((0, 0), step), event=lambda state: state[0] == 1)
    assert_right(result, 0.3)


def test_an_error_at_an_extreme_draw_names_it():
    def step(state, action, rng):
        return fvac.outcome([0, 1][int(rng.exponential() > 1) + int(rng.exponential() > 30) * 2])

    with pytest.raises(fvac.FvacError, match=r"(?s)exponential.*1e-30"):
        hitting(step)


def test_an_infinite_reward_at_an_extreme_draw_names_it():
    @numba.njit
    def step(state, action, rng):
        rng.random()
        return fvac.outcome(0, reward=np.exp(20 * rng.exponential()))

    with pytest.raises(fvac.FvacError, match=r"draw number 2 .*upper tail.*NaN or infinite"):
        fvac.estimate(fvac.Simulator(0, step), 1e4, check=False)


def test_a_time_that_is_steered_to_nothing_may_round_below_it():
    def step(state, action, rng):  # what is left of a Weibull life, at the age of 3
        return fvac.outcome(
            0, reward=1, duration=(3**1.3 + rng.exponential()) ** (1 / 1.3) - 3 - 1e-15
        )

    assert fvac.estimate(fvac.Simulator(0, step), 1e4, workers=1).value > 1


OTHER_RANDOMNESS = {
    "Python's": lambda rng: random.random() < 1 / 3,
    "a method that is not steered": lambda rng: rng.permutation(3)[0] == 0,
}


@pytest.mark.parametrize("name", OTHER_RANDOMNESS)
def test_draws_that_cannot_be_steered_are_left_to_particles(name):
    def step(jobs, action, rng):
        return fvac.outcome(min(jobs + 1, 12) if OTHER_RANDOMNESS[name](rng) else max(jobs - 1, 0))

    model = fvac.Simulator(0, step, event=lambda jobs: jobs == 12)
    result = fvac.estimate(model, rel_error=0.1, workers=1)
    assert_right(result, 0.5**13 / (1 - 0.5**13))
    assert any("A single step" in limit for limit in result.not_ruled_out)


def test_a_result_says_what_was_ruled_out():
    result = fvac.estimate("mm1k")
    assert "all 41 that could be reached" in result.ruled_out[0]
    assert "same outcome on both sides" in result.not_ruled_out[0]
    assert result.diagnostics.bias == 0


def test_an_endless_queue_names_what_lies_beyond():
    @numba.njit
    def step(jobs, action, rng):
        return fvac.outcome(jobs + 1 if rng.random() < 1 / 3 else max(jobs - 1, 0))

    result = fvac.estimate(fvac.Simulator(0, step), event=lambda jobs: jobs >= 50)
    assert_right(result, 0.5**50)
    assert any("rarer state" in limit for limit in result.not_ruled_out)


def test_a_state_that_is_not_plain_data():
    class Queue:
        jobs = 0

    def step(queue, action, rng):
        queue.jobs = min(queue.jobs + 1, 8) if rng.random() < 1 / 3 else max(queue.jobs - 1, 0)
        return fvac.outcome(queue)

    model = fvac.Simulator(Queue(), step, observe=lambda queue: np.int64(queue.jobs))
    result = fvac.estimate(model, 60_000, event=lambda jobs: jobs == 8, workers=1)
    assert_right(result, 0.5**9 / (1 - 0.5**9))


def test_a_chain_that_grows_too_dear_to_solve_keeps_what_it_had(monkeypatch):
    def solve_if_small(moves, states, quantity):
        if np.count_nonzero(states["generation"]) > 400:
            raise fvac.FvacError("Too large.")
        return Solution(moves, states, quantity)

    monkeypatch.setattr("fvac.estimation.tabular.estimator.Solution", solve_if_small)
    system = fvac.problem("repair", spares=[2] * 6, failures=[1e-3] * 6, repairs=[1] * 6)
    result = fvac.estimate(system, rel_error=0.01)
    assert_right(result, fvac.solve(system).value)
    assert "beyond a flux" in result.ruled_out[0]
    assert result.history[-1]["cells"] < 400
