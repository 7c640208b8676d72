"""Inverse distribution functions of a signed tail probability, for Python and compiled code.

Each has the name of a method of NumPy's generator, and that method's parameters and defaults.
"""

import math
from collections.abc import Callable

import numpy as np

from fvac.draws.tails import uniform_of
from fvac.jit import inline
from fvac.jit.special import special_function

# Users' code is seldom safe in the last digits below 1, where a cumulative sum may fall short.
_HIGHEST_UNIFORM = 1 - 1.01e-14
_HIGHEST_COUNT = 9e18  # it fits in 64 bits

_ndtri = special_function("ndtri")
_stdtrit = special_function("stdtrit")
_gammaincinv = special_function("gammaincinv")
_gammainccinv = special_function("gammainccinv")
_betaincinv = special_function("betaincinv")
_betainccinv = special_function("betainccinv")
_betainc = special_function("betainc")
_betaincc = special_function("betaincc")
_pdtr = special_function("pdtr")
_pdtrc = special_function("pdtrc")


@inline
def random(tail: float) -> float:
    return min(uniform_of(tail), _HIGHEST_UNIFORM)


@inline
def uniform(tail: float, low: float = 0.0, high: float = 1.0) -> float:
    below_high = np.nextafter(float(high), float(low))
    return min(low + (high - low) * random(tail), below_high)


@inline
def standard_exponential(tail: float) -> float:
    return -math.log1p(-tail) if tail > 0 else -math.log(-tail)


@inline
def exponential(tail: float, scale: float = 1.0) -> float:
    return scale * standard_exponential(tail)


@inline
def standard_normal(tail: float) -> float:
    return _ndtri(tail) if tail > 0 else -_ndtri(-tail)


@inline
def normal(tail: float, loc: float = 0.0, scale: float = 1.0) -> float:
    return loc + scale * standard_normal(tail)


@inline
def lognormal(tail: float, mean: float = 0.0, sigma: float = 1.0) -> float:
    return math.exp(normal(tail, mean, sigma))


@inline
def pareto(tail: float, a: float) -> float:
    return math.expm1(standard_exponential(tail) / a)


@inline
def weibull(tail: float, a: float) -> float:
    if a == 0:
        return 0.0
    return standard_exponential(tail) ** (1 / a)


@inline
def standard_gamma(tail: float, shape: float) -> float:
    if shape == 0:
        return 0.0
    return _gammaincinv(shape, tail) if tail > 0 else _gammainccinv(shape, -tail)


@inline
def gamma(tail: float, shape: float, scale: float = 1.0) -> float:
    return scale * standard_gamma(tail, shape)


@inline
def chisquare(tail: float, df: float) -> float:
    return 2 * standard_gamma(tail, df / 2)


@inline
def beta(tail: float, a: float, b: float) -> float:
    return _betaincinv(a, b, tail) if tail > 0 else _betainccinv(a, b, -tail)


@inline
def standard_t(tail: float, df: float) -> float:
    return _stdtrit(df, tail) if tail > 0 else -_stdtrit(df, -tail)


@inline
def triangular(tail: float, left: float, mode: float, right: float) -> float:
    width = right - left
    if tail > 0:
        return left + width * _unit_triangular(tail, (mode - left) / width)
    return right - width * _unit_triangular(-tail, (right - mode) / width)


@inline
def _unit_triangular(u: float, mode: float) -> float:
    if u <= mode:
        return math.sqrt(u * mode)
    # This is 1 - sqrt((1 - u) (1 - mode)), without the cancellation.
    return (u + mode - u * mode) / (1 + math.sqrt((1 - u) * (1 - mode)))


@inline
def laplace(tail: float, loc: float = 0.0, scale: float = 1.0) -> float:
    distance = -scale * math.log(2 * abs(tail))
    return loc - distance if tail > 0 else loc + distance


@inline
def logistic(tail: float, loc: float = 0.0, scale: float = 1.0) -> float:
    log_odds = standard_exponential(tail) - standard_exponential(-tail)
    return loc + scale * log_odds


@inline
def gumbel(tail: float, loc: float = 0.0, scale: float = 1.0) -> float:
    return loc - scale * math.log(standard_exponential(-tail))


@inline
def rayleigh(tail: float, scale: float = 1.0) -> float:
    return scale * math.sqrt(2 * standard_exponential(tail))


@inline
def integer_bounds(low: int, high: int | None) -> tuple[int, int]:
    if high is None:
        return 0, low
    return low, high


@inline
def integers(tail: float, low: int, high: int | None = None, endpoint: bool = False) -> int:
    first, stop = integer_bounds(low, high)
    count = stop - first + int(endpoint)
    if tail > 0:
        return first + math.ceil(tail * count) - 1
    return first + count - 1 - math.floor(-tail * count)


@inline
def geometric(tail: float, p: float) -> int:
    if p == 1:
        return 1
    trials = standard_exponential(tail) / -math.log1p(-p)
    return max(math.ceil(min(trials, _HIGHEST_COUNT)), 1)


@inline
def poisson(tail: float, lam: float = 1.0) -> int:
    beyond_any_tail = int(lam + 20 * math.sqrt(lam) + 200)
    return _least_count(_poisson_reaches, tail, beyond_any_tail, (lam,))


@inline
def _poisson_reaches(count: int, tail: float, lam: float) -> bool:
    return _pdtr(count, lam) >= tail if tail > 0 else _pdtrc(count, lam) <= -tail


@inline
def binomial(tail: float, n: int, p: float) -> int:
    return _least_count(_binomial_reaches, tail, int(n), (n, p))


@inline
def _binomial_reaches(count: int, tail: float, n: int, p: float) -> bool:
    if tail > 0:
        return _betaincc(count + 1, n - count, p) >= tail
    return _betainc(count + 1, n - count, p) <= -tail


@inline
def _least_count(
    reaches: Callable[..., bool], tail: float, most: int, parameters: tuple[float, ...]
) -> int:
    """By bisection, the least count at which the distribution function reaches the uniform."""
    least = 0
    while least < most:
        middle = least + (most - least) // 2
        if reaches(middle, tail, *parameters):
            most = middle
        else:
            least = middle + 1
    return least
