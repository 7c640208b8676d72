"""The particles keep the chain's law under any guide, and the model solves what it is shown."""

import numpy as np
import pytest
from fvac.particles.edges import EDGE, FIRST_CELL, merged, new_edges
from fvac.particles.nested import NODE, REWARD, Rules
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

import fvac
from fvac.estimation import poisson
from fvac.estimation.repetition import Job, Order, repeat
from fvac.estimation.rounds import Round, pool

SEEDS = st.integers(0, 2**32)


def random_moves(rng, size):
    """A ring, with other moves at random."""
    moves = rng.random((size, size)) * (rng.random((size, size)) < 0.4)
    moves += np.roll(np.eye(size), 1, axis=1)
    return moves / moves.sum(axis=1, keepdims=True)


@settings(max_examples=25)
@given(SEEDS, st.integers(2, 8))
def test_any_aims_and_values_leave_the_mean_alone(seed, size):
    rng = np.random.default_rng(seed)
    chain = fvac.TabularMDP([random_moves(rng, size)], rng.normal(size=(size, 1)))
    nodes = np.zeros(FIRST_CELL + size, NODE)
    nodes["aim"] = rng.choice([0, 0.05, 0.2, 0.5, 1], len(nodes))
    nodes["aim"][:3] = 1, 0, 1
    nodes["value"] = rng.normal(size=len(nodes))
    job, rules = Job(chain, REWARD, None, None, None), Rules(nodes, REWARD, True, 200_000, 10**6)
    report = repeat(Order(job, (seed,), 32, None, list(range(size)), True, rules, 0))
    pooled = pool([Round(0, report.steps, report.totals)])
    assert not len(report.stranded_nodes)
    assert abs(pooled.value - fvac.solve(chain).value) < 5 * pooled.within + 5e-3
    assert report.edges["time"].sum() == pytest.approx(report.totals["y"].sum())


@settings(max_examples=25)
@given(st.lists(st.floats(0.4, 1), min_size=1, max_size=8))
def test_splitting_conserves_weight_exactly(factors):
    """Round a cycle, the aims only fall. So each cell gets the weight that left the first."""
    size = 1 + len(factors)
    cycle = fvac.TabularMDP([np.roll(np.eye(size), 1, axis=1)], np.zeros((size, 1)))
    nodes = np.zeros(FIRST_CELL + size, NODE)
    nodes["aim"] = [1, 0, 1, *np.cumprod(factors) / 2]
    job, rules = Job(cycle, REWARD, None, None, None), Rules(nodes, REWARD, True, 20_000, 10**6)
    edges = repeat(Order(job, (0,), 4, None, list(range(size)), True, rules, 0)).edges
    times = np.bincount(edges["source"], edges["time"])[FIRST_CELL:]
    assert times == pytest.approx(np.full(size, times[0]), rel=1e-12)
    assert edges["count"][edges["target"] == FIRST_CELL].max() > times[0] > 0


@given(SEEDS, st.integers(2, 12), st.booleans())
def test_both_solvers_meet_their_equations(seed, size, exactly):
    rng = np.random.default_rng(seed)
    moves, rewards = random_moves(rng, size) / 2 + np.eye(size) / 2, rng.random(size)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(poisson, "_is_small", lambda _: exactly)
        shares = poisson.long_run_shares(csr_array(moves), np.ones(size), 1e6)
        excess = rewards - shares @ rewards
        values = poisson.relative_values(csr_array(moves), excess, shares, np.zeros(size), 1e6)
    tolerance = 1e-10 if exactly else 2e-3
    assert shares.sum() == pytest.approx(1)
    assert shares @ moves == pytest.approx(shares, abs=tolerance)
    assert excess + moves @ values == pytest.approx(values, abs=tolerance)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2**20)), min_size=1))
def test_edges_are_summed_by_pair_and_survive_a_larger_table(pairs):
    edges = np.zeros(len(pairs), EDGE)
    edges["source"], edges["target"] = np.transpose(pairs)
    edges["count"] = 1
    kept = new_edges(len(pairs), merged(edges)).used
    assert {(a, b): count for a, b, count, *_ in kept.tolist()} == {
        p: pairs.count(p) for p in pairs
    }
