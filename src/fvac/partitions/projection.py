"""Cells made by binning linear forms of an observation's numbers, in Python or in compiled code."""

import math
from collections.abc import Sequence
from operator import mul
from typing import Any

import numpy as np

from fvac.jit import hot, inline
from fvac.observations import numbers

TERM = np.dtype([("index", np.int64), ("weight", float)])  # the index -1 stands for the number 1


class Projection:
    """A cell function with several *views* of an observation, of which the most unusual counts.

    `views[v]` is a matrix with a linear form in each row, and their constants in its last column.
    The first form is the view's gauge. The cell is the view whose gauge is furthest from 0, then
    the whole parts of its other forms. With `units`, those parts alone are given, in these units.
    """

    def __init__(self, views: Sequence[np.ndarray], units: Sequence[float] | None = None) -> None:
        forms = [np.flatnonzero(form) for view in views for form in view]
        self.terms = np.zeros(sum(map(len, forms)), TERM)
        self.terms["index"] = (np.concatenate(forms) + 1) % views[0].shape[1] - 1
        self.terms["weight"] = np.concatenate([view[view != 0] for view in views])
        ends, self.width = np.cumsum([0, *map(len, forms)]), len(views[0])
        self.bounds = ends[np.add.outer(self.width * np.arange(len(views)), range(self.width + 1))]
        self.size, self.units = views[0].shape[1] - 1, units

    def __call__(self, observation: Any) -> tuple[float, ...]:
        values, key = numbers(observation)[: self.size], np.empty(self.width, np.int64)
        padded = np.array(values + [0.0] * (self.size - len(values)) + [1.0])
        project(self.terms, self.bounds, padded, key)
        whole = key.tolist()
        return tuple(whole if self.units is None else map(mul, whole[1:], self.units))


@hot
def project(terms: np.ndarray, bounds: np.ndarray, values: np.ndarray, key: np.ndarray) -> None:
    """Write the cell at the start of `key`. The last of the `values` is 1."""
    chosen, furthest = 0, -1.0
    for view in range(len(bounds)):
        distance = abs(_form(terms, bounds[view, 0], bounds[view, 1], values))
        chosen, furthest = (view, distance) if distance > furthest else (chosen, furthest)
    key[0] = chosen
    for row in range(1, bounds.shape[1] - 1):
        value = _form(terms, bounds[chosen, row], bounds[chosen, row + 1], values)
        key[row] = math.floor(value) if abs(value) < 1e18 else 0


@inline
def _form(terms: np.ndarray, first: int, stop: int, values: np.ndarray) -> float:
    total = 0.0
    for at in range(np.uint64(first), np.uint64(stop)):
        total += terms[at].weight * values[terms[at].index]
    return total
