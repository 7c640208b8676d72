"""The table of the methods that a script can steer, one uniform for each number drawn."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fvac.draws import quantiles

_MOST_INTEGERS = 2**32  # one uniform cannot fill the low bits of many more, such as seeds


def _always(*parameters: float) -> bool:
    return True


@dataclass(frozen=True)
class Law:
    """A method of NumPy's generator. `allows` and `resolves` take the quantile's parameters."""

    quantile: Callable[..., float]
    requirement: str = ""  # `allows` in words. In Python, NumPy makes these checks itself.
    allows: Callable[..., bool] = _always
    options: dict[str, object] = field(default_factory=dict)  # Numba's arguments after `size`
    resolves: Callable[..., bool] = _always  # if not, a draw ignores its entry in the script

    @property
    def name(self) -> str:
        return self.quantile.__name__

    @cached_property
    def parameters(self) -> dict[str, object]:
        """Their names and defaults."""
        _, *parameters = inspect.signature(self.quantile).parameters.values()
        return {parameter.name: parameter.default for parameter in parameters}

    @cached_property
    def arguments(self) -> dict[str, object]:
        """All of the method's, in order, with their defaults."""
        leading = {
            name: value for name, value in self.parameters.items() if name not in self.options
        }
        return {**leading, "size": None, **self.options}


def is_steered(dtype: np.dtype) -> bool:
    """Whether numbers drawn as this type are."""
    return dtype == np.float64 or dtype.kind in "iu"


def _some_integers(low: int, high: int | None, endpoint: bool) -> bool:
    first, stop = quantiles.integer_bounds(low, high)
    return first <= stop if endpoint else first < stop


def _few_integers(low: int, high: int | None, endpoint: bool) -> bool:
    first, stop = quantiles.integer_bounds(low, high)
    return float(stop) - float(first) <= _MOST_INTEGERS and abs(float(stop)) < 2.0**53


def _has_scale(loc: float, scale: float) -> bool:
    return scale >= 0


_DTYPE: dict[str, object] = {"dtype": np.float64}

LAWS = (
    Law(quantiles.random, options=_DTYPE),
    Law(quantiles.uniform, "finite low <= high", lambda low, high: 0 <= high - low < math.inf),
    Law(quantiles.standard_exponential, options={**_DTYPE, "method": "zig"}),
    Law(quantiles.exponential, "scale >= 0", lambda scale: scale >= 0),
    Law(quantiles.standard_normal, options=_DTYPE),
    Law(quantiles.normal, "scale >= 0", _has_scale),
    Law(quantiles.lognormal, "sigma >= 0", _has_scale),
    Law(quantiles.pareto, "a > 0", lambda a: a > 0),
    Law(quantiles.weibull, "a >= 0", lambda a: a >= 0),
    Law(quantiles.standard_gamma, "shape >= 0", lambda shape: shape >= 0, options=_DTYPE),
    Law(quantiles.gamma, "shape, scale >= 0", lambda shape, scale: shape >= 0 and scale >= 0),
    Law(quantiles.chisquare, "df > 0", lambda df: df > 0),
    Law(quantiles.beta, "a, b > 0", lambda a, b: a > 0 and b > 0),
    Law(quantiles.standard_t, "df > 0", lambda df: df > 0),
    Law(
        quantiles.triangular,
        "left <= mode <= right, and left < right",
        lambda left, mode, right: left <= mode <= right and left < right,
    ),
    Law(quantiles.laplace, "scale >= 0", _has_scale),
    Law(quantiles.logistic, "scale >= 0", _has_scale),
    Law(quantiles.gumbel, "scale >= 0", _has_scale),
    Law(quantiles.rayleigh, "scale >= 0", lambda scale: scale >= 0),
    Law(quantiles.geometric, "0 < p <= 1", lambda p: 0 < p <= 1),
    Law(quantiles.poisson, "0 <= lam < 9e18", lambda lam: 0 <= lam < 9e18),
    Law(quantiles.binomial, "n >= 0 and 0 <= p <= 1", lambda n, p: n >= 0 and 0 <= p <= 1),
    Law(
        quantiles.integers,
        "low < high",
        _some_integers,
        options={"dtype": np.int64, "endpoint": False},
        resolves=_few_integers,
    ),
)

SELECTION = len(LAWS)  # a method's number is its place in the table; this one follows them
