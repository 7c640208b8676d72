"""What the models with one count for each queue, class or kind of part share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fvac.errors import FvacError
from fvac.jit.tuples import added

__all__ = ["Counts", "added", "one_for_each"]

Counts = tuple[int, ...]
MAX_COUNTS = 100


def one_for_each(noun: str, **parameters: ArrayLike) -> list[list[Any]]:
    """The parameters as lists of one length. A lone number is a list of one."""
    lists = [np.atleast_1d(np.array(value, object)).tolist() for value in parameters.values()]
    if len({len(numbers) for numbers in lists}) > 1:
        raise FvacError(f"{' and '.join(parameters)} must each have one number for every {noun}.")
    if not 1 <= len(lists[0]) <= MAX_COUNTS:
        raise FvacError(f"{' and '.join(parameters)} must have from 1 to {MAX_COUNTS} numbers.")
    return lists
