"""What the models with one count for each queue, class or kind of part share."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload

from fvac.errors import FvacError

Counts = tuple[int, ...]
MAX_COUNTS = 100


def one_for_each(noun: str, **parameters: Any) -> list[list[Any]]:
    """The parameters as lists of one length. A lone number is a list of one."""
    lists = [np.atleast_1d(np.array(value, object)).tolist() for value in parameters.values()]
    if len({len(numbers) for numbers in lists}) > 1:
        raise FvacError(f"{' and '.join(parameters)} must each have one number for every {noun}.")
    if not 1 <= len(lists[0]) <= MAX_COUNTS:
        raise FvacError(f"{' and '.join(parameters)} must have from 1 to {MAX_COUNTS} numbers.")
    return lists


def added(counts: Counts, index: int, change: int) -> Counts:
    """The tuple with one count changed."""
    return (*counts[:index], counts[index] + change, *counts[index + 1 :])


@overload(added)
def _compiled_added(counts, index, change) -> Any:  # type: ignore[no-untyped-def]
    return lambda counts, index, change: tuple_setitem(counts, index, counts[index] + change)
