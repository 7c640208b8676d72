"""The backend of a simulator whose step is a Numba function: states are rows of numbers."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.errors import NumbaError
from numba.extending import is_jitted

from fvac.errors import FvacError
from fvac.jit import specialize
from fvac.jit.layout import Layout, put_numbers
from fvac.jit.native import GENERATOR, address_of, borrowed
from fvac.models.problem import RESET, SLOT, Outcome
from fvac.partitions.projection import TERM, project

_PARAMETERS = types.float64[::1]
_WORDS, _ROWS = types.int64[::1], types.int64[:, ::1]
_STEPPER = _WORDS, numba.from_dtype(SLOT)[::1], _ROWS, GENERATOR, _PARAMETERS, _WORDS
_PROJECTOR = _WORDS, _ROWS, _ROWS, numba.from_dtype(TERM)[::1], _ROWS


class CompiledBackend:
    """A row holds the state and, from word `key_start` on, what decides the observation.

    That is the observation itself if `observe` is compiled, and otherwise the state.
    """

    def __init__(
        self, start: Any, step: Any, observe: Any, parameters: np.ndarray | None, sample: Any
    ) -> None:
        extra = () if parameters is None else (_PARAMETERS,)
        state = Layout(_state_type(step, numba.typeof(sample), extra), _shape(sample))
        self._key, self._observe, self.key_start = state, observe, 0
        if is_jitted(observe):
            self._key = Layout(_returned(observe, state.kind), _shape(observe(sample)))
            self._observe, self.key_start = None, state.words
        self.words = self.key_start + self._key.words
        self.parameters = np.empty(0) if parameters is None else parameters
        self.origin = state.encode(sample)
        self._stepper = _stepper(
            start if is_jitted(start) else None,
            step,
            observe if is_jitted(observe) else None,
            state,
            self._key,
            len(extra),
        )
        self.address = address_of(self._stepper, _STEPPER)

    def reader(self, rows: np.ndarray) -> Callable[[Any], list[Any]]:
        """What gives the observations in some of these rows."""
        read, observe = self._key.reader(rows[:, self.key_start :]), self._observe
        return read if observe is None else lambda slots: list(map(observe, read(slots)))

    def projector(self, event: Any) -> int:
        """The address of the loop that gives cells, or 0 if only Python has the observations."""
        if self._observe is not None:
            return 0
        self._projector = _projector(self._key, self.key_start, event)
        return address_of(self._projector, _PROJECTOR)


@lru_cache(maxsize=64)
def _stepper(
    start: Any, step: Any, observe: Any, state: Layout, key: Layout, extras: int
) -> Callable[..., None]:
    """The loop over a batch of slots, with the simulator's functions compiled into it."""
    read, write = state.access
    write_key, key_offset = key.access[1], 8 * state.words

    def advance(batch: Any, slots: Any, rows: Any, rng: Any, parameters: Any, origin: Any) -> None:
        rng, extra = borrowed(rng), (borrowed(parameters),)[:extras]
        first_row, row_size = np.int64(rows.ctypes.data), rows.strides[0]
        for index in borrowed(batch):
            slot, row = slots[index], first_row + index * row_size
            if slot.action == RESET:
                if start is None:
                    write(row, read(np.int64(origin.ctypes.data)))
                else:
                    write(row, start(rng, *extra))
                slot.reward, slot.duration, slot.tally, slot.terminated = 0.0, 0.0, 0.0, False
            else:
                result = step(read(row), slot.action, rng, *extra)
                write(row, result.state)
                slot.reward, slot.duration = result.reward, result.duration
                slot.tally, slot.terminated = result.tally, result.done
            if observe is not None:
                write_key(row + key_offset, observe(read(row)))

    return specialize(advance)


@lru_cache(maxsize=64)
def _projector(seen: Layout, first_word: int, event: Any) -> Callable[..., None]:
    """The loop that writes each slot's key: its cell by a `Projection`, then a compiled event."""
    read, room = seen.access[0], seen.dtype.itemsize + 1

    def write_keys(batch: Any, rows: Any, keys: Any, terms: Any, bounds: Any) -> None:
        owner = np.empty(room)
        values, keys = borrowed(owner), borrowed(keys)
        first_row, values[-1] = np.int64(rows.ctypes.data) + 8 * first_word, 1
        for index in borrowed(batch):
            observation = read(first_row + index * rows.strides[0])
            put_numbers(observation, values, 0)
            project(borrowed(terms), borrowed(bounds), values, keys[index])
            if event is not None:
                keys[index, -1] = bool(event(observation))
        owner[0] = 0  # it must outlive what was borrowed

    return specialize(write_keys)


def _state_type(step: Any, kind: Any, extra: tuple[Any, ...]) -> Any:
    """The narrowest type that holds the start and all that follows: 0 may lead to 0.5."""
    while True:
        result = _returned(step, kind, types.int64, GENERATOR, *extra)
        if getattr(result, "instance_class", None) is not Outcome:
            raise FvacError(f"The step function must return fvac.outcome(...), not {result}.")
        wider = _widen(step.typingctx, kind, result[0])
        if wider is None:
            raise FvacError(f"The step function turns a state of type {kind} into {result[0]}.")
        if wider == kind:
            return kind
        kind = wider


def _widen(typing: Any, first: Any, second: Any) -> Any:
    if isinstance(first, types.Array) and isinstance(second, types.Array):
        item = typing.unify_pairs(first.dtype, second.dtype)
        return types.Array(item, first.ndim, "C") if first.ndim == second.ndim else None
    if isinstance(first, types.BaseTuple) and isinstance(second, types.BaseTuple):
        fields = [_widen(typing, *pair) for pair in zip(first, second, strict=False)]
        if len(first) != len(second) or None in fields:
            return None
        return types.BaseTuple.from_types(fields, getattr(second, "instance_class", None))
    return typing.unify_pairs(first, types.unliteral(second))


def _returned(function: Any, *arguments: Any) -> Any:
    try:
        function.typingctx.refresh()
        signature = numba.typeof(function).get_call_type(function.typingctx, arguments, {})
    except (NumbaError, TypeError) as error:
        raise FvacError(f"Numba cannot compile {function.__name__}: {error}") from error
    return types.unliteral(signature.return_type)


def _shape(value: Any) -> tuple[int, ...]:
    return value.shape if isinstance(value, np.ndarray) else ()
