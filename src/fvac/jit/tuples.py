"""A tuple with one item changed, in Python and in compiled code."""

from collections.abc import Callable

from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload


def added(counts: tuple[int, ...], index: int, change: int) -> tuple[int, ...]:
    return (*counts[:index], counts[index] + change, *counts[index + 1 :])


@overload(added)
def _compiled_added(counts, index, change) -> Callable[..., object]:  # type: ignore[no-untyped-def]
    return lambda counts, index, change: tuple_setitem(counts, index, counts[index] + change)
