"""How a compiled simulator's states and observations lie in rows of 64-bit words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import carray, types
from numba.extending import overload
from numba.np.numpy_support import as_dtype

from fvac.errors import FvacError
from fvac.jit.decorators import specialize
from fvac.jit.inference import NumbaType
from fvac.jit.native import load, pointer, store
from fvac.observations import Observation, State

Read = Callable[[int], State]
Write = Callable[[int, State], None]


@dataclass(frozen=True)
class Layout:
    """Values of one Numba type: a number, nested tuples of numbers, or an array of one shape."""

    kind: NumbaType
    shape: tuple[int, ...] = ()

    @cached_property
    def dtype(self) -> np.dtype:
        if isinstance(self.kind, types.Array):
            return np.dtype((as_dtype(self.kind.dtype), self.shape))
        return _dtype(self.kind)

    @property
    def words(self) -> int:
        return -(-self.dtype.itemsize // 8)

    def encode(self, value: State) -> np.ndarray:
        raw = np.array(value, self.dtype.base).tobytes()
        return np.frombuffer(raw.ljust(8 * self.words, b"\0"), np.int64).copy()

    def reader(self, words: np.ndarray) -> Callable[[Sequence[int]], list[Observation]]:
        """What gives the Python values in some of these rows, each of which starts with one."""
        kind = self.kind
        raw = words.view(np.uint8)[:, : self.dtype.itemsize]
        values = raw.view(self.dtype.base).reshape(len(words), *self.shape)
        if isinstance(kind, types.Array):
            return lambda rows: list(values[np.asarray(rows, np.int64)])
        if _has_names(kind):
            return lambda rows: [_with_names(kind, values.item(row)) for row in rows]
        return lambda rows: list(map(values.item, rows))

    @cached_property
    def access(self) -> tuple[Read, Write]:
        """Compiled `read(address)` and `write(address, value)`. An array is read as a view."""
        kind, shape = self.kind, self.shape
        if not isinstance(kind, types.Array):
            return (
                specialize(lambda address: load(address, kind)),
                specialize(lambda address, value: store(address, kind, value)),
            )
        return _array_access(kind.dtype, shape)


def _array_access(item: NumbaType, shape: tuple[int, ...]) -> tuple[Read, Write]:
    @specialize
    def read(address: int) -> np.ndarray:
        return carray(pointer(address, item), shape)

    @specialize
    def write(address: int, value: np.ndarray) -> None:
        if value.shape != shape:
            raise FvacError("A compiled simulator's arrays must keep the shape that they start in.")
        target = read(address)
        if value.ctypes.data != target.ctypes.data or value.strides != target.strides:
            for index, number in np.ndenumerate(value.copy()):
                target[index] = number

    return read, write


def put_numbers(value: Observation, into: np.ndarray, at: int) -> int:
    """In compiled code, write `observations.numbers(value)` from `at` on; give the next place."""
    raise NotImplementedError


@overload(put_numbers, jit_options={"forceinline": True})
def _put_numbers(value, into, at) -> Callable[..., int]:  # type: ignore[no-untyped-def]
    def each(value, into, at):  # type: ignore[no-untyped-def]
        for item in value:
            at = put_numbers(item, into, at)
        return at

    def one(value, into, at):  # type: ignore[no-untyped-def]
        into[at] = value
        return at + 1

    if isinstance(value, types.Array):
        return lambda value, into, at: put_numbers(value.flat, into, at)
    if isinstance(value, types.BaseTuple) and len(set(value)) > 1:
        return lambda value, into, at: put_numbers(value[1:], into, put_numbers(value[0], into, at))
    return each if isinstance(value, types.IterableType) else one


def _dtype(kind: NumbaType) -> np.dtype:
    if isinstance(kind, types.BaseTuple):
        return np.dtype([("", _dtype(field)) for field in kind], align=True)
    if not isinstance(kind, types.Integer | types.Float | types.Boolean):
        raise FvacError(
            "A compiled simulator's state and observation must be a number, a tuple of numbers "
            f"or one array, but it holds {kind}. A plain Python step function may use any state."
        )
    return as_dtype(kind)


def _has_names(kind: NumbaType) -> bool:
    return isinstance(kind, types.BaseNamedTuple) or (
        isinstance(kind, types.BaseTuple) and any(map(_has_names, kind))
    )


def _with_names(kind: NumbaType, value: Observation) -> Observation:
    if not isinstance(kind, types.BaseTuple):
        return value
    fields = map(_with_names, kind, value)
    return kind.instance_class(*fields) if isinstance(kind, types.BaseNamedTuple) else tuple(fields)
