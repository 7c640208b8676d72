"""What the tables that grow have in common."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

Indices: TypeAlias = Sequence[int] | np.ndarray

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio: Fibonacci hashing's factor


def grown(array: np.ndarray, more: int, fill: float = 0) -> np.ndarray:
    """The array with `more` rows added."""
    result = np.zeros((len(array) + more, *array.shape[1:]), array.dtype)
    result[: len(array)] = array
    if fill:
        result[len(array) :] = fill
    return result
