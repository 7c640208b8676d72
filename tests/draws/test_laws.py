"""Each steered method against SciPy's inverse distribution functions, and NumPy's samplers."""

import math

import numba
import numpy as np
import pytest
from scipy import stats

from fvac.draws import SteerableGenerator, tail_of, uniform_of
from fvac.draws.cursor import MAX_DRAWS, begin_step, end_step
from fvac.draws.laws import LAWS

TAILS = [1e-30, 1e-12, 1e-3, 0.21, 0.49, -0.49, -0.21, -1e-3, -1e-12, -1e-30]


def each_law(rng):
    return (
        rng.random(),
        rng.uniform(-1, high=3),
        rng.standard_exponential(),
        rng.exponential(2),
        rng.standard_normal(),
        rng.normal(scale=2.0, loc=1),
        rng.lognormal(0.5, 2),
        rng.pareto(1.5),
        rng.weibull(a=0.7),
        rng.standard_gamma(0.5),
        rng.gamma(3, 2.0),
        rng.chisquare(3),
        rng.beta(2, 5.0),
        rng.standard_t(3),
        rng.triangular(0, 1, 4),
        rng.laplace(1, 2),
        rng.logistic(1, 2),
        rng.gumbel(1, 2),
        rng.rayleigh(2),
        rng.geometric(0.1),
        rng.poisson(90.0),
        rng.binomial(200, 0.4),
        rng.integers(7),
    )


REFERENCES = {
    "random": stats.uniform(),
    "uniform": stats.uniform(-1, 4),
    "standard_exponential": stats.expon(),
    "exponential": stats.expon(scale=2),
    "standard_normal": stats.norm(),
    "normal": stats.norm(1, 2),
    "lognormal": stats.lognorm(2, scale=math.exp(0.5)),
    "pareto": stats.genpareto(1 / 1.5, scale=1 / 1.5),
    "weibull": stats.weibull_min(0.7),
    "standard_gamma": stats.gamma(0.5),
    "gamma": stats.gamma(3, scale=2),
    "chisquare": stats.chi2(3),
    "beta": stats.beta(2, 5),
    "standard_t": stats.t(3),
    "triangular": stats.triang(0.25, 0, 4),
    "laplace": stats.laplace(1, 2),
    "logistic": stats.logistic(1, 2),
    "gumbel": stats.gumbel_r(1, 2),
    "rayleigh": stats.rayleigh(scale=2),
    "geometric": stats.geom(0.1),
    "poisson": stats.poisson(90),
    "binomial": stats.binom(200, 0.4),
    "integers": stats.randint(0, 7),
}


def arrays_and_choices(rng):
    p = np.array([0.25, 0.0, 0.75])
    return (
        rng.normal(0.0, 1.0, (2, 3)),
        rng.integers(2, 5, size=2, dtype=np.int32, endpoint=True),
        rng.choice(5),
        rng.choice(np.array([1.5, 2.5]), 2),
        rng.choice(3, p=[0.25, 0.0, 0.75]),
        rng.choice(np.array([7, 8, 9]), size=(2, 2), p=p),
        rng.multinomial(10, p, size=2),
    )


def unsteered(rng):
    return rng.random(2, np.float32), rng.standard_cauchy(), rng.zipf(2.0)


COMPILED = {
    function: numba.njit(function) for function in (each_law, arrays_and_choices, unsteered)
}


def run(function, tails):
    """The result, the likelihood ratio and the number of draws."""
    rng = SteerableGenerator(np.random.PCG64(1))
    begin_step(rng.cursor, np.array([tails], float), 0, len(tails))
    return function(rng), *end_step(rng.cursor)


def test_every_law_has_a_reference():
    assert list(REFERENCES) == [law.name for law in LAWS]


@pytest.mark.parametrize("function", [each_law, COMPILED[each_law]], ids=["plain", "compiled"])
@pytest.mark.parametrize("tail", TAILS)
def test_a_scripted_draw_is_the_quantile(function, tail):
    values, ratio, draws = run(function, [tail] * MAX_DRAWS)
    assert (ratio, draws) == (1, len(LAWS))
    for value, (name, law) in zip(values, REFERENCES.items(), strict=True):
        if not hasattr(law.dist, "pmf"):
            expected = law.ppf(tail) if tail > 0 else law.isf(-tail)
            assert value == pytest.approx(expected, rel=1e-9, abs=0), name
        elif tail > 0:  # SciPy's discrete inverses lose the far tails
            assert law.cdf(value - 1) < tail <= law.cdf(value), name
        else:
            assert law.sf(value) <= -tail < law.sf(value - 1), name


@pytest.mark.parametrize("function", COMPILED)
@pytest.mark.parametrize("length", [0, 3, 13, MAX_DRAWS])
def test_compiled_and_plain_draws_are_the_same(function, length):
    tails = [tail_of(u) for u in np.random.default_rng(0).random(length)]
    values, *counts = run(function, tails)
    compiled_values, *compiled_counts = run(COMPILED[function], tails)
    assert counts == compiled_counts
    for value, compiled in zip(values, compiled_values, strict=True):
        np.testing.assert_allclose(compiled, value, rtol=1e-14, strict=True)


@pytest.mark.parametrize(
    ("function", "draws"), [(each_law, len(LAWS)), (arrays_and_choices, 20), (unsteered, 0)]
)
def test_unscripted_draws_are_numpys_and_are_counted(function, draws):
    values, *counts = run(function, [])
    np.testing.assert_equal(values, function(np.random.default_rng(1)))
    assert counts == [1, draws]


def test_uniforms_stay_below_their_upper_end():
    assert run(lambda rng: rng.random(), [-1e-30])[0] <= 1 - 1e-14
    assert run(lambda rng: rng.uniform(1e6, 1e6 + 1), [-1e-30])[0] < 1e6 + 1


def test_tails_and_uniforms_convert():
    assert [tail_of(u) for u in (0, 0.25, 0.5, 0.75, 1)] == [1e-30, 0.25, 0.5, -0.25, -1e-30]
    assert [uniform_of(tail) for tail in (0.25, -0.25)] == [0.25, 0.75]


@pytest.mark.parametrize("tail", [1e-30, -1e-30])
def test_laws_with_one_value_give_it(tail):
    def draw(rng):
        counts = rng.poisson(0), rng.binomial(0, 0.5), rng.binomial(3, 0), rng.binomial(3, 1) - 3
        reals = rng.gamma(0), rng.weibull(0), rng.exponential(0), rng.uniform(0, 0)
        return *counts, *reals, rng.geometric(1) - 1, rng.integers(1)

    assert run(draw, [tail] * 10)[0] == (0,) * 10


def test_an_array_takes_the_script_in_c_order_with_its_own_parameters():
    scales = np.array([[1.0, 2.0], [3.0, 4.0]]).T
    values, _, draws = run(lambda rng: rng.exponential(scales), [-0.1, -0.2, -0.3])
    np.testing.assert_allclose(values.flat[:3], -np.log([0.1, 0.2, 0.3]) * [1, 3, 2])
    assert draws == 4


def test_other_forms_of_call_are_left_alone():
    def draw(rng):
        return (
            rng.random(out=np.empty(2)),
            rng.standard_normal(None, np.float64, np.empty(2)),
            rng.standard_gamma(2, dtype="float32"),
            rng.choice(5, 2, replace=False, p=[0.2] * 5),
            rng.permutation(5),
        )

    values, _, draws = run(draw, [1e-30] * 9)
    np.testing.assert_equal(values, draw(np.random.default_rng(1)))
    assert draws == 0


def test_a_seed_keeps_all_its_bits():
    seed = run(lambda rng: rng.integers(2**63), [0.25])[0]
    assert seed == np.random.default_rng(1).integers(2**63)


@pytest.mark.parametrize(
    "law",
    [
        stats.expon(scale=2),
        stats.norm(1, 2),
        stats.uniform(1, 2),
        stats.lognorm(0.5),
        stats.weibull_min(2),
        stats.gamma(2),
        stats.beta(2, 3),
        stats.poisson(4),
        stats.bernoulli(1e-5),
        stats.binom(20, 0.1),
        stats.randint(2, 9),
    ],
    ids=lambda law: law.dist.name,
)
def test_scipys_laws_are_steered(law):
    value, _, draws = run(lambda rng: law.rvs(random_state=rng), [-1e-6])
    assert (value, draws) == (pytest.approx(law.isf(1e-6)), 1)
