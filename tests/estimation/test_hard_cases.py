"""Chains on which an estimator may go wrong, and the doubts that it should then raise."""

import math

import numpy as np
import pytest

import fvac
from fvac.estimation.confidence import confidence_interval
from fvac.estimation.rounds import TOTAL, Round, measurement_of
from fvac.models.quantities import QUANTITIES

# A cell, even one that hides nothing, asks for particles.
METHODS = pytest.mark.parametrize("cell", [None, abs], ids=["listed", "particles"])


def walk(ups, start=0, absorbing=()):
    """A table of a walk on a line, which goes up with these probabilities and otherwise down."""
    size = len(ups)
    moves = np.zeros((size, size))
    for place, up in enumerate(ups):
        moves[place, min(place + 1, size - 1)] += up
        moves[place, max(place - 1, 0)] += 1 - up
    moves[list(absorbing)] = np.eye(size)[list(absorbing)]
    return fvac.TabularMDP([moves], np.zeros((size, 1)), start=start)


@METHODS
def test_an_event_that_cannot_happen_is_not_reached(cell):
    result = fvac.estimate("mm1k", 1e5, cell=cell, event=lambda jobs: jobs < 0)
    assert math.isnan(result.value)
    assert (result.reached, result.reliable, result.low, result.high) == (False, False, 0, 1)
    assert "not reached" in str(result)


@pytest.mark.parametrize("budget", [3000, 6000, 12_000, 24_000])
def test_an_event_that_only_the_pilot_met_is_no_reliable_zero(budget):
    line = walk([1 / 3] * 16)
    for seed in range(8):
        result = fvac.estimate(line, budget, seed, cell=abs, event=lambda place: place == 15)
        assert not (result.reliable and result.value == 0)


@METHODS
def test_a_search_without_a_budget_ends(cell):
    result = fvac.estimate(walk([0.5] * 3), rel_error=0.1, cell=cell, event=lambda place: place > 2)
    assert not result.reached
    assert result.steps < 2e7


@pytest.mark.parametrize("size", [4, 30])
@METHODS
def test_the_long_run_is_spent_in_an_absorbing_state_however_rare(size, cell):
    chain = walk([1 / 3] * size, absorbing=[size - 1])
    result = fvac.estimate(chain, 5e5, cell=cell, event=lambda place: place == size - 1)
    assert result.reliable
    assert result.value == pytest.approx(1)


@METHODS
def test_an_event_that_is_left_for_good_takes_no_share(cell):
    passing = fvac.estimate(
        walk([1 / 3] * 4, absorbing=[3]), 1e5, cell=cell, event=lambda place: place == 1
    )
    assert passing.reliable
    assert passing.value == 0


def test_each_absorbing_state_counts_by_its_chance():
    result = fvac.estimate(walk([0.5] * 11, 3, [0, 10]), event=lambda place: place == 10)
    assert result.reliable
    assert result.value == pytest.approx(0.3)


def test_chains_in_two_absorbing_states_disagree():
    result = fvac.estimate(walk([0.5] * 11, 3, [0, 10]), cell=abs, event=lambda place: place == 10)
    assert result.steps < 2e6
    assert not result.reliable
    assert result.low < 0.3 < result.high


@pytest.mark.parametrize("period", [1, 2, 7, 100])
@METHODS
def test_a_periodic_chain(period, cell):
    cycle = fvac.TabularMDP([np.roll(np.eye(period), 1, axis=1)], np.zeros((period, 1)))
    result = fvac.estimate(cycle, 1e5, cell=cell, event=lambda place: place == 0)
    assert result.reliable
    assert result.value == pytest.approx(1 / period, rel=2e-3)
    assert result.low <= 1 / period <= result.high


@METHODS
def test_an_event_that_is_not_rare(cell):
    result = fvac.estimate(walk([0.5] * 4), 1e5, cell=cell, event=lambda place: place > 0)
    assert result.reliable
    assert abs(result.value - 0.75) < 4 * result.rel_error < 0.02


def test_a_start_in_the_event_takes_no_time():
    result = fvac.estimate("mm1k", 1e4, event=lambda jobs: jobs == 0, quantity="time_to_event")
    assert (result.value, result.reliable) == (0, True)


@pytest.mark.parametrize("depth", [10, 25])
def test_two_wells_are_solved_if_listed_and_otherwise_not_trusted(depth):
    wells = walk([0.3] * depth + [0.7] * (depth + 1))

    def event(place):
        return place >= depth

    listed = fvac.estimate(wells, 5e5, event=event)
    assert listed.reliable
    assert listed.value == pytest.approx(fvac.solve(wells, event=event).value, rel=0.01)
    assert not fvac.estimate(wells, 5e5, cell=abs, event=event).reliable


@METHODS
def test_a_queue_that_grows_for_ever_is_not_trusted(cell):
    def step(jobs, action, rng):
        return fvac.outcome(jobs + 1 if rng.random() < 0.6 else max(jobs - 1, 0), reward=jobs)

    assert not fvac.estimate(fvac.Simulator(0, step), 30_000, cell=cell, workers=1).reliable


def test_a_ratio_needs_a_tally():
    result = fvac.estimate("speed-queue", 1e4, quantity="ratio")
    assert not result.reached
    assert "tallied nothing" in result.reason


def doubt(table):
    rounds = []
    for number, row in enumerate(table):
        totals = np.array([(x, 1, abs(x), 0) for x in row], TOTAL)
        rounds.append(Round(began=100 + number, steps=1, totals=totals))
    return confidence_interval(measurement_of(rounds), QUANTITIES["reward"], 0).reason


def test_doubts_about_a_sample():
    table = np.random.default_rng(0).exponential(size=(8, 32))
    first = np.arange(32) == 0
    assert doubt(table) is None
    assert doubt(table * (np.arange(32) < 5))
    assert "Too few repetitions" in doubt(table + 60 * np.outer(first[:8], first))
    assert "disagree" in doubt(table + 3 * np.arange(8)[:, None])
    assert "too short" in doubt(table + np.arange(32))


@METHODS
def test_a_run_does_not_stop_on_just_entering_the_absorbing_state(cell):
    def disks(failed, action):
        if failed < 3:
            yield fvac.transition((8 - failed) * 1e-5, failed + 1)
            yield fvac.transition(failed / 24, failed - 1)

    result = fvac.estimate(
        fvac.RateModel(0, disks), cell=cell, event=lambda failed: failed == 3, workers=1
    )
    assert (result.value, result.reliable) == (pytest.approx(1), True)
