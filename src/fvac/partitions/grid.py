"""A partition of real vectors into boxes, fitted to a sample."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fvac.observations import Observation, vector

MAX_AXES = 6  # with more, nearly every observation would have a cell to itself
_FEWEST_CUTS = 3
_ROUNDING = 1e-4  # an axis that spans less of the coordinates' ranges holds nothing else


@dataclass(frozen=True)
class Grid:
    """An unbounded grid, whose cells are the unit cubes of `(vector - origin) @ axes`."""

    origin: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, cells: float) -> Self:
        """Cut the range of a sample into about so many cells, whatever its units.

        Constant coordinates are left out. Of more than `MAX_AXES`, the principal components stay.
        """
        origin = vectors.min(axis=0)
        ranges = np.ptp(vectors, axis=0)
        axes = np.eye(len(ranges))[:, ranges > 0] / ranges[ranges > 0]
        if axes.shape[1] > MAX_AXES:
            _, components = np.linalg.eigh(np.cov((vectors - origin) @ axes, rowvar=False))
            axes = axes @ components[:, -MAX_AXES:]
        spans = np.ptp((vectors - origin) @ axes, axis=0)
        kept = spans > _ROUNDING
        cuts = max(_FEWEST_CUTS, cells ** (1 / max(int(kept.sum()), 1)))
        return cls(origin, axes[:, kept] * cuts / spans[kept])

    def __call__(self, observation: Observation) -> bytes:
        return self.keys(vector(observation)[None])[0]

    def keys(self, vectors: np.ndarray) -> list[bytes]:
        """The cell of each row."""
        corners = np.floor((vectors - self.origin) @ self.axes) + 0.0  # -0.0 has other bytes
        return [corner.tobytes() for corner in corners]
