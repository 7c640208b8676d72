"""The particles keep the chain's law under any target weights."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fvac
from fvac.estimation.ensemble.excursions import Rules
from fvac.estimation.ensemble.repetition import Order, repeat
from fvac.estimation.job import Job
from fvac.estimation.nodes import FIRST_CELL, NODE
from fvac.estimation.rounds import Round, pool
from fvac.models.quantities import QUANTITIES, Amount

SEEDS = st.integers(0, 2**32)


def excursions(problem, nodes, seed, chains, steps):
    amounts = int(Amount.REWARD), int(Amount.TIME)
    rules = Rules(nodes, *amounts, steps, 10**6, count_transitions=True, count_time=True)
    job = Job(problem, QUANTITIES["reward"])
    return repeat(Order(job, (seed,), rules, chains, [], list(range(problem.states)))).excursions


def random_moves(rng, size):
    """A ring, with other moves at random."""
    moves = rng.random((size, size)) * (rng.random((size, size)) < 0.4)
    moves += np.roll(np.eye(size), 1, axis=1)
    return moves / moves.sum(axis=1, keepdims=True)


@settings(max_examples=25)
@given(SEEDS, st.integers(2, 8))
def test_any_targets_and_importances_leave_the_mean_alone(seed, size):
    rng = np.random.default_rng(seed)
    chain = fvac.TabularMDP([random_moves(rng, size)], rng.normal(size=(size, 1)))
    nodes = np.zeros(FIRST_CELL + size, NODE)
    nodes["target_weight"] = rng.choice([0, 0.05, 0.2, 0.5, 1], len(nodes))
    nodes["target_weight"][:3] = 1, 0, 1
    nodes["importance"] = rng.normal(size=len(nodes))
    result = excursions(chain, nodes, seed, chains=32, steps=200_000)
    ratio = pool([Round(0, 200_000, result.totals)])
    assert not len(result.truncated)
    assert abs(ratio.value - fvac.solve(chain).value) < 5 * ratio.within + 5e-3
    time = result.times["weight"] @ result.times["time"]
    assert time == pytest.approx(result.totals["denominator"].sum())


@settings(max_examples=25)
@given(st.lists(st.floats(0.4, 1), min_size=1, max_size=8))
def test_splitting_conserves_weight_exactly(factors):
    """Round a cycle, the targets only fall. So each cell gets the weight that left the first."""
    size = 1 + len(factors)
    cycle = fvac.TabularMDP([np.roll(np.eye(size), 1, axis=1)], np.zeros((size, 1)))
    nodes = np.zeros(FIRST_CELL + size, NODE)
    nodes["target_weight"] = [1, 0, 1, *np.cumprod(factors) / 2]
    result = excursions(cycle, nodes, 0, chains=4, steps=20_000)
    times = np.bincount(result.times["source"], result.times["weight"])[FIRST_CELL:]
    assert times == pytest.approx(np.full(size, times[0]), rel=1e-12)
    transitions = result.transitions
    assert transitions["weight"][transitions["target"] == FIRST_CELL].max() > times[0] > 0
