"""Observations as vectors, and automatic cells for those that hold real numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fvac.partitions.cells import numbers

MAX_AXES = 6  # with more, nearly every observation would have a cell to itself
_FEWEST_CUTS = 3


def parts(observation: Any) -> Iterator[np.ndarray]:
    """An observation's arrays and numbers, in a fixed order. Text is left out."""
    if isinstance(observation, np.ndarray) and observation.dtype.kind in "biuf":
        yield observation
    elif isinstance(observation, int | float | np.number):
        yield np.array([observation])
    elif isinstance(observation, tuple):
        for item in observation:
            yield from parts(item)
    elif isinstance(observation, Mapping):
        yield from parts(tuple(observation[name] for name in sorted(observation)))
    elif not isinstance(observation, str):
        yield np.array(numbers(observation))


def vector(observation: Any) -> np.ndarray:
    """An observation's numbers, flattened."""
    return np.concatenate([(), *parts(observation)], axis=None, dtype=np.float32)


@dataclass(frozen=True)
class Grid:
    """An unbounded grid, whose cells are the unit cubes of `(vector - origin) @ axes`."""

    origin: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, cells: float) -> "Grid":
        """Cut the range of a sample into about so many cells, whatever its units.

        Constant coordinates are left out. Of more than `MAX_AXES`, the principal components stay.
        """
        origin, ranges = vectors.min(axis=0), np.ptp(vectors, axis=0)
        axes = np.eye(len(ranges))[:, ranges > 0] / ranges[ranges > 0]
        if axes.shape[1] > MAX_AXES:
            _, components = np.linalg.eigh(np.cov((vectors - origin) @ axes, rowvar=False))
            axes = axes @ components[:, -MAX_AXES:]
        spans = np.ptp((vectors - origin) @ axes, axis=0)
        axes, spans = axes[:, spans > 1e-4], spans[spans > 1e-4]  # the rest is rounding
        cuts = max(_FEWEST_CUTS, cells ** (1 / max(len(spans), 1)))
        return cls(origin, axes * cuts / spans)

    def keys(self, vectors: np.ndarray) -> list[bytes]:
        """The cell of each row."""
        corners = np.floor((vectors - self.origin) @ self.axes) + 0.0  # -0.0 has other bytes
        return [corner.tobytes() for corner in corners]
