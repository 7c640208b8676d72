"""The generator that a steerable simulator gets in Python."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from fvac.draws.cursor import count_unscripted, is_scripted, new_cursor, take_tail
from fvac.draws.given import fill_multinomial, select
from fvac.draws.laws import LAWS, Law, is_steered
from fvac.jit.steerable import Cursor

Size = int | tuple[int, ...] | None


class SteerableGenerator(np.random.Generator):
    """NumPy's generator, which counts its draws and takes the first from the cursor's script.

    Besides the methods below, it overrides each one in `LAWS`.
    """

    def __init__(self, bit_generator: np.random.BitGenerator) -> None:
        super().__init__(bit_generator)
        array = new_cursor()
        self.cursor = cast(Cursor, array.data)  # a view, far quicker to index than the array
        self.cursor_address = array.ctypes.data

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.bit_generator,)

    def choice(  # type: ignore[override]
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        if not replace:
            return _plain(self).choice(a, size, replace, p, axis, shuffle)
        if p is None or not is_scripted(self):  # NumPy then calls our `integers` or `random`
            return super().choice(a, size, replace, p, axis, shuffle)  # type: ignore[arg-type]
        _plain(self).choice(a, 0, p=p, axis=axis)  # this checks the arguments, and draws nothing
        indices = self._select_all(np.asarray(p, float).tolist(), size)
        population = np.asarray(a)
        return indices if population.ndim == 0 else population.take(indices, axis)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> np.ndarray:
        if not is_scripted(self):
            counts = super().multinomial(n, pvals, size)
            count_unscripted(self.cursor, counts[..., 1:].size)
            return counts
        *rows, outcomes = np.shape(pvals)
        shape = np.broadcast_shapes(np.shape(n), tuple(rows), () if size is None else size)
        counts = np.zeros((*shape, outcomes), np.int64)
        trials = np.broadcast_to(n, shape)
        probabilities = np.broadcast_to(pvals, counts.shape)
        for index in np.ndindex(shape):
            fill_multinomial(self, int(trials[index]), probabilities[index], counts[index])
        return counts

    def _select_all(self, probabilities: list[float], size: Size) -> int | np.ndarray:
        if size is None:
            return select(self, probabilities)
        indices = np.empty(size, np.int64)
        done = 0
        while done < indices.size and is_scripted(self):
            indices.flat[done] = select(self, probabilities)
            done += 1
        rest = indices.size - done
        indices.flat[done:] = super().choice(len(probabilities), rest, p=probabilities)
        return indices


def _plain(rng: SteerableGenerator) -> Any:
    return np.random.Generator(rng.bit_generator)


def _method(law: Law, number: int) -> Callable[..., Any]:
    sample = getattr(np.random.Generator, law.name)
    names = (*law.arguments, "out")
    most_usual = names.index("size") + 1  # positional arguments, before the options

    def method(rng: SteerableGenerator, *arguments: Any, **keywords: Any) -> Any:
        drawn = sample(rng, *arguments, **keywords)
        is_usual = not keywords and len(arguments) <= most_usual
        if is_usual and not is_scripted(rng):
            count_unscripted(rng.cursor, getattr(drawn, "size", 1))
            return drawn
        given = {**law.arguments, **dict(zip(names, arguments, strict=False)), **keywords}
        if given.get("out") is not None or not is_steered(np.dtype(given.get("dtype", float))):
            return drawn
        parameters = [given[name] for name in law.parameters]
        if isinstance(drawn, np.ndarray):
            return _steer_array(rng, number, drawn, parameters)
        return type(drawn)(_steer(rng, number, drawn, parameters))

    method.__name__ = law.name
    return method


def _steer(rng: SteerableGenerator, number: int, drawn: float, parameters: list[Any]) -> float:
    """The script's value in place of the one drawn, if the script has not run out."""
    if not is_scripted(rng):
        count_unscripted(rng.cursor, 1)
        return drawn
    law = LAWS[number]
    tail = take_tail(rng.cursor, number)
    numbers = [np.asarray(parameter).item() for parameter in parameters]
    if not law.resolves(*numbers):
        return drawn
    try:
        return law.quantile(tail, *numbers)
    except OverflowError:  # compiled code and NumPy's samplers give infinity
        return math.inf


def _steer_array(
    rng: SteerableGenerator, number: int, drawn: np.ndarray, parameters: list[Any]
) -> np.ndarray:
    done = 0
    if is_scripted(rng):
        columns = [np.broadcast_to(parameter, drawn.shape).flat for parameter in parameters]
        while done < drawn.size and is_scripted(rng):
            own = [column[done] for column in columns]
            drawn.flat[done] = _steer(rng, number, drawn.flat[done], own)
            done += 1
    count_unscripted(rng.cursor, drawn.size - done)
    return drawn


for _number, _law in enumerate(LAWS):
    setattr(SteerableGenerator, _law.name, _method(_law, _number))
