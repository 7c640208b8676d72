"""The methods of the generator that a compiled simulator gets."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from fvac.draws.cursor import DRAWS, LENGTH, count_unscripted, take_tail
from fvac.draws.generator import Size, SteerableGenerator
from fvac.draws.given import Probabilities, fill_multinomial, select
from fvac.draws.laws import INTEGERS, LAWS, Law, is_steered
from fvac.draws.quantiles import integer_bounds
from fvac.errors import FvacError
from fvac.jit import inline
from fvac.jit.steerable import (
    STEERABLE,
    Cursor,
    add_method,
    by_first_argument,
    cursor_of,
    plain,
    register_class,
)

__all__ = ["STEERABLE"]

_ROUNDING = 1.5e-8  # how far from 1 NumPy lets the sum of `p` be
_SINGLE_ROUNDING = 3.5e-4  # the same, in single precision

# Numba needs a function with the method's own argument names, so each is made from this text.
_METHOD = """
def {name}(rng, {arguments}):
    if not allows({parameters}):
        raise FvacError(refusal)
    drawn = plain(rng).{name}({sampler_arguments})
    return steer(drawn, cursor_of(rng), ({parameters}))
"""


def _method(law: Law, number: int) -> Callable[..., object]:
    arguments = ", ".join(law.arguments)
    sampler_arguments = arguments
    if law is INTEGERS:  # Numba's own needs both bounds
        sampler_arguments = "*(integer_bounds(low, high) + (size, dtype, endpoint))"
    source = _METHOD.format(
        name=law.name,
        arguments=arguments,
        parameters="".join(f"{name}, " for name in law.parameters),
        sampler_arguments=sampler_arguments,
    )
    names: dict[str, Any] = {
        "__name__": __name__,
        "FvacError": FvacError,
        "cursor_of": cursor_of,
        "integer_bounds": integer_bounds,
        "plain": plain,
        "allows": law.allows,
        "refusal": f"rng.{law.name} needs {law.requirement}.",
        "steer": _steering(law, number),
    }
    exec(source, names)
    method = names[law.name]
    defaults = law.arguments.values()
    method.__defaults__ = tuple(value for value in defaults if value is not inspect.Parameter.empty)
    return method


def _steering(law: Law, number: int) -> Callable[..., Any]:
    """A function that counts what was drawn, and gives it with the script's values in place."""
    quantile, resolves = law.quantile, law.resolves

    def steer_number(drawn: float, cursor: Cursor, parameters: tuple[float, ...]) -> float:
        if cursor[DRAWS] >= cursor[LENGTH]:
            count_unscripted(cursor, 1)
            return drawn
        tail = take_tail(cursor, number)
        if not resolves(*parameters):
            return drawn
        return type(drawn)(quantile(tail, *parameters))

    def steer_array(drawn: np.ndarray, cursor: Cursor, parameters: tuple[float, ...]) -> np.ndarray:
        done = 0
        while done < drawn.size and cursor[DRAWS] < cursor[LENGTH]:
            drawn.flat[done] = steer(drawn.flat[done], cursor, parameters)
            done += 1
        count_unscripted(cursor, drawn.size - done)
        return drawn

    def choose(dtype: np.dtype | None, is_number: bool) -> Callable[..., object]:
        if dtype is None or not is_steered(dtype):
            return lambda drawn, cursor, parameters: drawn
        return steer_number if is_number else steer_array

    steer = by_first_argument(choose)
    return steer


def choice(
    rng: np.random.Generator,
    a: int | np.ndarray,
    size: Size = None,
    replace: bool = True,
    p: Probabilities | None = None,
) -> object:
    if not replace:
        raise FvacError("Compiled, rng.choice needs replace=True. Use rng.permutation(a)[:size].")
    count = _population_size(a)
    if count <= 0:
        raise FvacError("rng.choice needs something to choose from.")
    if p is None:
        return _take(a, rng.integers(0, count, size))
    _require_law(p, count)
    if size is None:
        return _take(a, select(rng, p))
    indices = np.empty(size, np.int64)
    for index in range(indices.size):
        indices.flat[index] = select(rng, p)
    return _take(a, indices)


def multinomial(
    rng: np.random.Generator, n: int, pvals: Probabilities, size: Size = None
) -> np.ndarray:
    counts = np.zeros(_shape(size) + (len(pvals),), np.int64)  # noqa: RUF005
    for row in counts.reshape(-1, len(pvals)):
        fill_multinomial(rng, n, pvals, row)
    return counts


@inline
def _require_law(p: Probabilities, count: int) -> None:
    if len(p) != count:
        raise FvacError("rng.choice needs one probability in p for each item of a.")
    total = 0.0
    for probability in p:
        if not probability >= 0:
            raise FvacError("rng.choice needs p >= 0.")
        total += probability
    if abs(total - 1) > _rounding(p):
        raise FvacError("rng.choice needs p that sums to 1.")


@by_first_argument
def _rounding(dtype: np.dtype | None, is_number: bool) -> Callable[..., object]:
    rounding = _SINGLE_ROUNDING if dtype == np.float32 else _ROUNDING
    return lambda p: rounding


@by_first_argument
def _population_size(dtype: np.dtype | None, is_number: bool) -> Callable[..., object]:
    return (lambda a: a) if is_number else (lambda a: len(a))


@by_first_argument
def _take(dtype: np.dtype | None, is_number: bool) -> Callable[..., object]:
    """The items of a population at an index, or at an array of them."""
    return (lambda a, indices: indices) if is_number else (lambda a, indices: _items(indices, a))


@by_first_argument
def _items(dtype: np.dtype | None, is_number: bool) -> Callable[..., object]:
    if is_number:
        return lambda index, a: a[index]
    return lambda indices, a: np.asarray(a)[indices.ravel()].reshape(indices.shape)


@by_first_argument
def _shape(dtype: np.dtype | None, is_number: bool) -> Callable[..., object]:
    """A `size` as a tuple."""
    if is_number:
        return lambda size: (size,)
    return lambda size: () if size is None else size


for _predicate in {law.allows for law in LAWS} | {law.resolves for law in LAWS}:
    inline(_predicate)
register_class(SteerableGenerator)
add_method(choice)
add_method(multinomial)
for _number, _law in enumerate(LAWS):
    add_method(_method(_law, _number))
