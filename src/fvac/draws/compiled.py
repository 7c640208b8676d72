"""The methods of the generator that a compiled simulator gets."""

import inspect
from typing import Any

import numpy as np

from fvac.draws.cursor import DRAWS, LENGTH, count_unscripted, take_tail
from fvac.draws.generator import Size, SteerableGenerator
from fvac.draws.given import Probabilities, fill_multinomial, select
from fvac.draws.laws import LAWS, Law, is_steered
from fvac.errors import FvacError
from fvac.jit import inline, jitable
from fvac.jit.overloads import Argument, Body, by_first_argument
from fvac.jit.steerable import (
    STEERABLE,
    Cursor,
    add_method,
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
    drawn = {sampling}
    return steer(drawn, cursor_of(rng), ({parameters}))
"""


@jitable
def _sample_integers(
    rng: np.random.Generator, low: int, high: int | None, size: Size, dtype: type, endpoint: bool
) -> object:
    """Numba's method needs both bounds."""
    first, stop = _both_bounds(high, low)
    return rng.integers(first, stop, size, dtype, endpoint)


@by_first_argument
def _both_bounds(argument: Argument) -> Body:
    """Each keeps its own type, which may be unsigned."""
    return (lambda high, low: (0, low)) if argument.is_none else (lambda high, low: (low, high))


@jitable
def _sample_gumbel(rng: np.random.Generator, loc: float, scale: float, size: Size) -> object:
    """Numba lacks this method."""
    return loc - scale * np.log(-np.log(1.0 - rng.random(size)))


_OWN_SAMPLERS = {"integers": _sample_integers, "gumbel": _sample_gumbel}


def _method(law: Law, number: int) -> Body:
    arguments = ", ".join(law.arguments)
    sampler = _OWN_SAMPLERS.get(law.name)
    sampling = f"plain(rng).{law.name}({arguments})"
    if sampler is not None:
        sampling = f"sampler(plain(rng), {arguments})"
    source = _METHOD.format(
        name=law.name,
        arguments=arguments,
        parameters="".join(f"{name}, " for name in law.parameters),
        sampling=sampling,
    )
    names: dict[str, Any] = {
        "__name__": __name__,
        "FvacError": FvacError,
        "cursor_of": cursor_of,
        "plain": plain,
        "sampler": sampler,
        "allows": law.allows,
        "refusal": f"rng.{law.name} needs {law.requirement}.",
        "steer": _steering(law, number),
    }
    exec(source, names)
    method = names[law.name]
    defaults = law.arguments.values()
    method.__defaults__ = tuple(value for value in defaults if value is not inspect.Parameter.empty)
    return method


def _steering(law: Law, number: int) -> Body:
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

    def choose(argument: Argument) -> Body:
        if argument.dtype is None or not is_steered(argument.dtype):
            return lambda drawn, cursor, parameters: drawn
        return steer_number if argument.is_number else steer_array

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
    return _take(a, _indices(p, rng, count, size))


def multinomial(
    rng: np.random.Generator, n: int, pvals: Probabilities, size: Size = None
) -> np.ndarray:
    counts = np.zeros(_shape(size) + (len(pvals),), np.int64)  # noqa: RUF005
    for row in counts.reshape(-1, len(pvals)):
        fill_multinomial(rng, n, pvals, row)
    return counts


@by_first_argument
def _indices(argument: Argument) -> Body:
    def weighted(p: Probabilities, rng: np.random.Generator, count: int, size: Size) -> object:
        _require_law(p, count)
        return _selections(size, rng, p)

    if argument.is_none:
        return lambda p, rng, count, size: rng.integers(0, count, size)
    return weighted


@by_first_argument
def _selections(argument: Argument) -> Body:
    def several(size: tuple[int, ...], rng: np.random.Generator, p: Probabilities) -> np.ndarray:
        indices = np.empty(size, np.int64)
        for index in range(indices.size):
            indices.flat[index] = select(rng, p)
        return indices

    return (lambda size, rng, p: select(rng, p)) if argument.is_none else several


@jitable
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
def _rounding(argument: Argument) -> Body:
    rounding = _SINGLE_ROUNDING if argument.dtype == np.float32 else _ROUNDING
    return lambda p: rounding


@by_first_argument
def _population_size(argument: Argument) -> Body:
    return (lambda a: a) if argument.is_number else (lambda a: len(a))


@by_first_argument
def _take(argument: Argument) -> Body:
    """The items of a population at an index, or at an array of them."""
    return (
        (lambda a, indices: indices)
        if argument.is_number
        else (lambda a, indices: _items(indices, a))
    )


@by_first_argument
def _items(argument: Argument) -> Body:
    if argument.is_number:
        return lambda index, a: a[index]
    return lambda indices, a: np.asarray(a)[indices.ravel()].reshape(indices.shape)


@by_first_argument
def _shape(argument: Argument) -> Body:
    """A `size` as a tuple."""
    if argument.is_none:
        return lambda size: ()
    return (lambda size: (size,)) if argument.is_number else (lambda size: size)


for _predicate in {law.allows for law in LAWS} | {law.resolves for law in LAWS}:
    inline(_predicate)
register_class(SteerableGenerator)
add_method(choice)
add_method(multinomial)
for _number, _law in enumerate(LAWS):
    add_method(_method(_law, _number))
