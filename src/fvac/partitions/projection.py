"""A partition by bins of linear functionals of an observation's numbers.

It is the one partition that compiled code can apply, without a call to Python.
"""

import math
from collections.abc import Sequence
from operator import mul

import numpy as np

from fvac.jit import hot, inline
from fvac.observations import Observation, numbers

TERM = np.dtype([("index", np.int64), ("weight", float)])  # the index -1 stands for the number 1
_LARGEST_BIN = 1e18  # that 64 bits can hold


class Projection:
    """Several projections of an observation, of which the one where it is most unusual counts.

    `matrices[p]` has a linear functional in each row, with their constants in its last column.
    The first is that projection's z-score. The cell is the projection whose z-score is furthest
    from 0, then the whole parts of its other functionals. With `units`, the cell is those whole
    parts alone, in these units.
    """

    def __init__(
        self, matrices: Sequence[np.ndarray], units: Sequence[float] | None = None
    ) -> None:
        self.units = units
        self.width, columns = matrices[0].shape  # a cell has a number for each row
        self.size = columns - 1  # the numbers in an observation
        stacked = np.concatenate(matrices)
        rows, places = np.nonzero(stacked)
        self.terms = np.zeros(len(places), TERM)
        self.terms["index"] = np.where(places == self.size, -1, places)
        self.terms["weight"] = stacked[rows, places]
        # Row r of projection p has the terms from bounds[p, r] to bounds[p, r + 1].
        first_rows = self.width * np.arange(len(matrices))
        self.bounds = rows.searchsorted(np.add.outer(first_rows, range(self.width + 1)))

    def __call__(self, observation: Observation) -> tuple[float, ...]:
        values = numbers(observation)[: self.size]
        padding = [0.0] * (self.size - len(values))
        key = np.empty(self.width, np.int64)
        project(self.terms, self.bounds, np.array([*values, *padding, 1.0]), key)
        whole = key.tolist()
        return tuple(whole if self.units is None else map(mul, whole[1:], self.units))


@hot
def project(terms: np.ndarray, bounds: np.ndarray, values: np.ndarray, key: np.ndarray) -> None:
    """Write the cell at the start of `key`. The last of the `values` is 1."""
    chosen, furthest = 0, -1.0
    for projection in range(len(bounds)):
        distance = abs(_apply(terms, bounds[projection, 0], bounds[projection, 1], values))
        if distance > furthest:
            chosen, furthest = projection, distance
    key[0] = chosen
    for row in range(1, bounds.shape[1] - 1):
        value = _apply(terms, bounds[chosen, row], bounds[chosen, row + 1], values)
        key[row] = math.floor(value) if abs(value) < _LARGEST_BIN else 0


@inline
def _apply(terms: np.ndarray, first: int, stop: int, values: np.ndarray) -> float:
    total = 0.0
    for at in range(np.uint64(first), np.uint64(stop)):
        total += terms[at].weight * values[terms[at].index]
    return total
