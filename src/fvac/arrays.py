"""Arrays that grow."""

from typing import Any

import numpy as np


def grown(array: np.ndarray, more: int, fill: Any = 0) -> np.ndarray:
    """The array with `more` rows added."""
    result = np.full((len(array) + more, *array.shape[1:]), fill, array.dtype)
    result[: len(array)] = array
    return result
