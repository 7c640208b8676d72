"""Automatic cells for observations that hold real numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fvac.simulators.cells import leaves


def vector(observation: Any) -> np.ndarray:
    """An observation's numbers, flattened."""
    if isinstance(observation, np.ndarray):
        return observation.ravel()
    return np.array([leaf for leaf in leaves(observation) if not isinstance(leaf, str)], float)


@dataclass(frozen=True)
class Grid:
    """An unbounded grid: a cell function with one width for each coordinate."""

    widths: np.ndarray

    @classmethod
    def fit(cls, observations: Sequence[Any]) -> "Grid":
        """Whole numbers stay apart; real ones are cut at one standard deviation."""
        sample = np.array([vector(observation) for observation in observations], float)
        whole = (sample == np.round(sample)).all(axis=0)
        spread = sample.std(axis=0)
        return cls(np.where(whole | (spread == 0), 1.0, spread))

    def __call__(self, observation: Any) -> tuple[int, ...]:
        return tuple(np.floor(vector(observation) / self.widths).astype(int).tolist())
