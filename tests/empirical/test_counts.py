"""Counts, the model made from them, and its evaluation, against NumPy's own formulas."""

import itertools
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fvac.empirical.counts import END, ENTRY, merged
from fvac.empirical.evaluation import follow, td_errors
from fvac.empirical.model import empirical_model
from fvac.markov import relaxation
from fvac.markov.restarting import UntilRestart, evaluate_chain

SEEDS = st.integers(0, 2**32)


def random_steps(rng, cells, actions=1, count=300):
    """Each as an entry of its own. Every cell and action can end the episode."""
    steps = np.zeros(count + cells * actions, ENTRY)
    steps["source"] = np.r_[rng.integers(cells, size=count), np.arange(cells).repeat(actions)]
    steps["action"] = np.r_[rng.integers(actions, size=count), np.tile(range(actions), cells)]
    steps["target"] = np.r_[rng.integers(cells, size=count), np.full(cells * actions, END)]
    steps["weight"] = rng.exponential(size=len(steps))
    steps["time"] = rng.exponential(size=len(steps))
    steps["reward"] = 3 * steps["time"] + rng.normal(size=len(steps))
    return steps


@given(SEEDS, st.integers(1, 5), st.sampled_from([1.0, 2.0**600, 2.0**-600]))
def test_moments_do_not_depend_on_how_steps_are_grouped_or_on_their_unit(seed, parts, unit):
    steps = random_steps(np.random.default_rng(seed), cells=3, actions=2)
    scaled = steps.copy()
    scaled["reward"] *= unit
    counts = merged([merged([part]).used for part in np.array_split(scaled, parts)])
    model = empirical_model(counts.with_room(1000).used, np.eye(3)[0], actions=2)
    assert model.visits.sum() == pytest.approx(steps["weight"].sum())
    for pair, branch in zip(model.pairs, model.branches, strict=True):
        own = steps[(2 * steps["source"] + steps["action"] == pair)]
        total, own = own["weight"].sum(), own[own["target"] == branch["target"]]
        values, weights = np.array([own["reward"], own["time"]]), own["weight"]
        covariance = np.cov(values, aweights=weights, ddof=0)
        deviations = branch["reward_deviation"] / unit, branch["time_deviation"]
        assert branch["probability"] == pytest.approx(weights.sum() / total)
        means = branch["reward"] / unit, branch["time"]
        assert means == pytest.approx(np.average(values, 1, weights))
        assert np.square(deviations) == pytest.approx(covariance.diagonal())
        assert branch["correlation"] * np.prod(deviations) == pytest.approx(covariance[0, 1])


@given(SEEDS, st.integers(1, 12), st.sampled_from(["until restart", "elimination", "sweeps"]))
def test_each_solver_meets_the_equations(seed, cells, method):
    rng = np.random.default_rng(seed)
    start = rng.dirichlet(np.ones(cells))
    model = empirical_model(merged([random_steps(rng, cells)]).used, start, actions=1)
    chain = follow(model, np.zeros(cells, int))
    moves = np.outer(chain.restarts, start)
    for cell, (first, stop) in enumerate(itertools.pairwise(chain.indptr)):
        moves[cell, chain.indices[first:stop]] += chain.data[first:stop]
    centred = partial(relaxation.Centred, visits=np.ones(cells), bias=np.zeros(cells), work=1e6)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(relaxation, "_is_small", lambda _: method == "elimination")
        occupancy, gain, bias = evaluate_chain(
            chain, UntilRestart if method == "until restart" else centred
        )
    near = partial(pytest.approx, abs=2e-3 if method == "sweeps" else 1e-10)
    assert occupancy @ chain.times == pytest.approx(1)
    assert occupancy @ moves == near(occupancy)
    assert occupancy @ chain.rewards == pytest.approx(gain)
    assert chain.rewards - gain * chain.times + moves @ bias == near(bias)


@given(SEEDS)
def test_td_errors_have_the_moments_of_the_steps_themselves(seed):
    rng = np.random.default_rng(seed)
    steps, gain, bias = random_steps(rng, cells=4, actions=2), rng.normal(3), rng.normal(size=4)
    errors = td_errors(empirical_model(merged([steps]).used, np.eye(4)[0], 2), gain, bias)
    after = np.where(steps["target"] == END, 0, bias[steps["target"]])
    each = steps["reward"] - gain * steps["time"] + after - bias[steps["source"]]
    for cell, action in np.ndindex(4, 2):
        own = (steps["source"] == cell) & (steps["action"] == action)
        variance = np.cov(each[own], aweights=steps["weight"][own], ddof=0)
        assert errors.mean[cell, action] == pytest.approx(
            np.average(each, 0, steps["weight"] * own)
        )
        assert errors.deviation[cell, action] ** 2 == pytest.approx(variance)


def test_a_td_error_keeps_its_digits_if_reward_is_time_and_the_gain_nearly_1():
    """As when an event holds for all but 2**-40 of the time."""
    steps = random_steps(np.random.default_rng(0), cells=1)[:-1]
    steps["reward"] = steps["time"]
    model = empirical_model(merged([steps]).used, np.ones(1), actions=1)
    deviation = td_errors(model, 1 - 2.0**-40, np.zeros(1)).deviation.item()
    expected = 2.0**-40 * np.sqrt(np.cov(steps["time"], aweights=steps["weight"], ddof=0))
    assert deviation == pytest.approx(expected, rel=1e-3, abs=0)
