"""Chains on which solvers that subtract, or that keep to floats, go wrong."""

from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, pairwise
from operator import mul

import numpy as np
import pytest
from scipy.sparse import csr_array

from fvac.errors import FvacError
from fvac.markov import evaluate, mean_time_to
from fvac.markov.leaky import LeakyChain
from fvac.markov.objective import EPISODIC, Objective

from .builders import END, build, listed, uniform, walk

LOW, HIGH = Fraction(1, 4), Fraction(3, 4)


def balance(ups):
    """The stationary weights of a walk, by detailed balance."""
    ratios = (up / (1 - following) for up, following in pairwise(ups))
    return list(accumulate(ratios, mul, initial=Fraction(1)))


@pytest.mark.parametrize(
    "ups",
    [
        pytest.param([LOW] * 106, id="light queue"),
        pytest.param([HIGH] * 106, id="overloaded queue"),
        pytest.param([HIGH] * 2000, id="overloaded queue beyond floats"),
        pytest.param([LOW] * 100 + [HIGH] * 101, id="two wells"),
        pytest.param([LOW] * 1500 + [HIGH] * 1501, id="two wells beyond floats"),
    ],
)
@pytest.mark.parametrize("start", [0, 70])
def test_every_share_of_time_has_a_small_relative_error(ups, start):
    weights = balance(ups)
    total = sum(weights)
    exact = [float(weight / total) for weight in weights]
    model = walk(ups, lambda state: state == 0, start)
    result = evaluate(model, uniform(model))
    np.testing.assert_allclose(result.distribution, exact, rtol=1e-11, atol=1e-305)
    assert result.value == pytest.approx(exact[0], rel=1e-11, abs=0)
    assert not np.isnan(result.values).any()


def test_the_bias_of_an_overloaded_queue_is_accurate_at_both_ends():
    ups = [HIGH] * 100
    weights = np.array(balance(ups))
    weights /= weights.sum()
    excess = weights * ((np.arange(100) == 0) - weights[0])
    bias = np.cumsum([0, *(-excess.cumsum() / weights / HIGH)[:-1]])
    model = walk(ups, lambda state: state == 0)
    found = evaluate(model, uniform(model)).values
    np.testing.assert_allclose(found, (bias - weights @ bias).astype(float), rtol=1e-10)


def test_three_queues_have_their_product_form():
    shape, loads = (12, 10, 11), (0.01, 0.002, 3.0)

    def outcomes(state, _):
        for axis, load in enumerate(loads):
            for step, chance in ((1, load / 10), (-1, 1 / 10)):
                jobs = np.array(np.unravel_index(state, shape))
                jobs[axis] += step
                yield chance, np.ravel_multi_index(jobs, shape, mode="clip"), 0
        yield 1 - (sum(loads) + 3) / 10, state, 0

    model = build(np.prod(shape), 1, outcomes)
    exact = np.prod(np.array(loads) ** np.indices(shape).reshape(3, -1).T, axis=1)
    found = evaluate(model, uniform(model)).distribution
    np.testing.assert_allclose(found, exact / exact.sum(), rtol=1e-11)


@pytest.mark.parametrize("links", [1, 3, 300])
def test_a_leaky_chain_with_a_hub_agrees_with_dense_algebra(links):
    rng, size = np.random.default_rng(links), 600
    dense = np.zeros((size, size))
    dense[np.arange(size)[:, None], rng.integers(size, size=(size, links))] = 1
    dense[:, 7] += rng.random(size)
    leaks, amounts = rng.random((2, size)) / 10
    dense *= ((1 - leaks) / dense.sum(axis=1))[:, None]
    rows, system = csr_array(dense), np.eye(size) - dense
    chain = LeakyChain(rows.indptr, rows.indices, rows.data, leaks)
    np.testing.assert_allclose(chain.values(amounts), np.linalg.solve(system, amounts))
    np.testing.assert_allclose(chain.occupancy(amounts), np.linalg.solve(system.T, amounts))


def test_the_mean_time_to_a_rare_state():
    ups = [LOW] * 64
    weights = balance(ups)
    climbs = [
        below / weight / LOW for below, weight in zip(accumulate(weights), weights, strict=True)
    ]
    model = replace(walk(ups), durations=np.full((64, 1), 0.5))
    found = mean_time_to(model, uniform(model), np.arange(64) == 63)
    assert found > 1e30
    assert found == pytest.approx(float(sum(climbs[:-1]) / 2), rel=1e-12)


def test_the_mean_time_runs_across_episodes_and_is_infinite_if_the_target_may_be_missed():
    model = listed(
        [
            [[(0.25, 1, 0), (0.75, END, 0)]],
            [[(1e-40, 2, 0), (1, 3, 0)]],
            [[(1, 2, 0)]],
            [[(1, 0, 0)]],
        ]
    )
    times = [mean_time_to(model, uniform(model), np.arange(4) == state) for state in (0, 1, 3)]
    assert times == [0, 4, np.inf]


@pytest.mark.parametrize(("reward", "value"), [(0, 1), (1, np.inf), (-1, -np.inf)])
def test_the_remotest_chance_of_an_endless_loop_decides_the_return(reward, value):
    table = [[[(1e-200, state + 1, 0), (1, END, 1)]] for state in range(3)] + [[[(1, 3, reward)]]]
    model = listed(table)
    assert evaluate(model, uniform(model), EPISODIC).value == value


def test_steps_of_no_duration_earn_but_take_no_share_of_time():
    model = replace(listed([[[(1, 1, 6)]], [[(1, 0, 0)]]]), durations=np.array([[0.0], [2.0]]))
    result = evaluate(model, uniform(model))
    assert (result.value, result.distribution.tolist()) == (3, [0, 1])
    assert evaluate(model, uniform(model), Objective("discounted", 0.5)).value == 8
    with pytest.raises(FvacError, match="duration 0"):
        evaluate(replace(model, durations=np.zeros((2, 1))), uniform(model))


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([[1.0]], "shape"),
        ([[0.7, 0.0]], "state 0 do not"),
        ([[np.nan, 0.0]], "state 0 do not"),
        ([[0.5, 0.5]], "action 1 in state 0"),
    ],
)
def test_a_bad_policy_is_refused(policy, message):
    with pytest.raises(FvacError, match=message):
        evaluate(listed([[[(1, 0, 1)], []]]), policy)


def test_a_bad_objective_is_refused():
    with pytest.raises(FvacError, match="Unknown objective"):
        Objective("total")
    with pytest.raises(FvacError, match="discount"):
        Objective("discounted", 1.5)


def test_a_model_that_would_fill_in_too_much_is_refused():
    targets = np.random.default_rng(0).integers(20_000, size=(20_000, 10)).tolist()
    model = build(20_000, 1, lambda state, _: [(0.1, target, 0) for target in targets[state]])
    with pytest.raises(FvacError, match="limit of 30,000,000 entries"):
        evaluate(model, uniform(model))
