"""Real-valued models, whose particles' draws are tilted and sent into the tails."""

import math

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import k0
from scipy.stats import norm

import fvac
from fvac.estimation.ensemble.excursions import Rules
from fvac.estimation.ensemble.proposals import Proposals
from fvac.estimation.ensemble.repetition import Order, repeat
from fvac.estimation.job import Job
from fvac.estimation.nodes import FIRST_CELL, NODE
from fvac.estimation.rounds import Round, pool
from fvac.models.quantities import QUANTITIES, Amount


def assert_near(result, exact):
    assert result.reliable, result.reason
    assert abs(math.log(result.value / exact)) < 4 * result.rel_error < 0.5


@numba.njit
def coins(state, action, rng):
    """One draw or two, with a reward in the tail of each."""
    if rng.random() < 0.002:
        return fvac.outcome(0, reward=100.0)
    if state == 0:
        return fvac.outcome(1)
    return fvac.outcome(0, reward=200.0 * (rng.random() > 0.999))


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.booleans())
def test_any_proposals_leave_the_mean_alone(seed, delegating):
    rng = np.random.default_rng(seed)
    nodes = np.zeros(FIRST_CELL + 2, NODE)
    nodes["target_weight"], nodes["quota"] = (1, 0, 1, 0.5), rng.choice([100, np.inf])
    nodes["importance"], nodes["proposal"] = rng.normal(size=4), rng.integers(2, size=4)
    ladders = np.c_[np.zeros(2), rng.uniform(0, 0.05, (2, 12)).cumsum(axis=1)]
    proposals = Proposals(np.array([2, 2]), rng.uniform(-0.5, 0.5, (2, 2)), ladders, rungs=3)
    amounts = int(Amount.REWARD), int(Amount.TIME)
    rules = Rules(nodes, *amounts, 400_000, 10**6, proposals=proposals, delegating=delegating)
    job = Job(fvac.Simulator(0, coins), QUANTITIES["reward"])
    totals = repeat(Order(job, (seed,), rules, 32, [], [0, 1])).excursions.totals
    ratio = pool([Round(0, 400_000, totals)])
    exact = 0.2 + 0.998 / 1.998 * 0.998 * 0.2
    assert abs(ratio.value - exact) < 5 * ratio.within < 0.25


def test_a_tilt_makes_a_long_wait_cheap():
    @numba.njit
    def lindley(wait, action, rng):
        return fvac.outcome(max(wait + rng.exponential(1.0) - rng.exponential(2.0), 0.0))

    result = fvac.estimate(
        fvac.Simulator(0.0, lindley), event=lambda wait: wait > 40, rel_error=0.1
    )
    assert_near(result, 0.5 * math.exp(-20))
    assert result.steps < 3e5


def test_one_jump_from_a_heavy_tail():
    @numba.njit
    def step(level, action, rng):
        return fvac.outcome(level / 100 + rng.pareto(4.0))

    result = fvac.estimate(
        fvac.Simulator(0.0, step), event=lambda level: level > 999, rel_error=0.1
    )
    assert_near(result, 1e-12)
    assert "either tail" in result.ruled_out[0]


def test_a_rare_cost_beside_an_everyday_one():
    @numba.njit
    def step(level, action, rng):
        return fvac.outcome(rng.random(), reward=-1 - 1e9 * (rng.exponential() > 20))

    result = fvac.estimate(fvac.Simulator(0.0, step), rel_error=0.05)
    assert_near(result, -1 - 1e9 * math.exp(-20))


@numba.njit
def normals(state, action, rng):
    for at in range(len(state)):
        state[at] = 0.9 * state[at] + math.sqrt(1 - 0.9**2) * rng.standard_normal()
    return fvac.outcome(state)


@pytest.mark.parametrize(("side", "level"), [(fvac.above, 14), (fvac.below, -14)])
def test_a_measure_steers_toward_an_event_that_no_linear_form_shows(side, level):
    event = side(lambda state: state[1] * state[3], level)
    result = fvac.estimate(fvac.Simulator(np.zeros(5), normals), 3e6, event=event, rel_error=0.1)
    assert_near(result, quad(k0, 14, 60)[0] / math.pi)


def test_a_measure_serves_an_observation_that_varies_in_length():
    def step(state, action, rng):
        level = 0.9 * state[0] + math.sqrt(1 - 0.9**2) * rng.standard_normal()
        return fvac.outcome((level, *[0.5] * rng.integers(3)))

    event = fvac.above(lambda state: state[0], 4.5)
    result = fvac.estimate(fvac.Simulator((0.0,), step), event=event, rel_error=0.12, workers=1)
    assert_near(result, norm.sf(4.5))


def test_a_threshold_holds_at_its_level():
    assert [fvac.above(abs, 2)(x) for x in (1, -2, 3)] == [False, True, True]
    assert [fvac.below(abs, 2)(x) for x in (1, -2, 3)] == [True, True, False]
    assert fvac.solve("mm1k", event=fvac.above(abs, 40)).value == fvac.solve("mm1k").value


@pytest.mark.parametrize(
    ("measure", "level", "message"),
    [
        (3, 1, "measure must be a function"),
        (abs, "1", "finite number"),
        (abs, math.inf, "finite number"),
        (str, 1, "must give a number"),
        (lambda jobs: math.nan, 1, "must give a number"),
    ],
)
def test_a_bad_threshold(measure, level, message):
    with pytest.raises(fvac.FvacError, match=message):
        fvac.estimate("mm1k", 1000, event=fvac.above(measure, level))


def test_a_clock_that_is_left_out_is_named():
    @numba.njit
    def step(state, action, rng):
        jobs = min(state[0] + 1, 9) if rng.random() < 1 / 3 else max(state[0] - 1, 0)
        return fvac.outcome((jobs, state[1] + rng.exponential()))

    result = fvac.estimate(fvac.Simulator((0, 0.0), step), 1e5, event=lambda state: state[0] == 9)
    assert any("clock" in limit for limit in result.not_ruled_out)
