"""What a problem of admitting jobs declares, so that thresholds can be learned on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fvac.errors import FvacError
from fvac.observations import Observation, scalars


@dataclass(frozen=True)
class JobClasses:
    """Where to find each class's count, and how to admit it. It says nothing of rates or costs.

    Args:
        positions: For each class, which of the observation's numbers counts its jobs.
        actions: `actions[m]` admits class i if bit i of m is set, and rejects the other classes.
    """

    positions: Sequence[int]
    actions: Sequence[int]

    def __post_init__(self) -> None:
        if not len(self.positions) or len(self.actions) != 2 ** len(self.positions):
            raise FvacError("JobClasses needs a position for each of n classes, and 2**n actions.")

    def counts(self, observations: Sequence[Observation]) -> np.ndarray:
        """One row for each observation, one column for each class."""
        try:
            rows = [scalars(observation) for observation in observations]
            return np.array([[row[at] for at in self.positions] for row in rows], np.int64)
        except (IndexError, TypeError, ValueError) as error:
            raise FvacError(
                f"The observations have no counts at the positions {list(self.positions)}."
            ) from error

    def action(self, admitted: np.ndarray) -> np.ndarray:
        """The action for each row of booleans, which has one column for each class."""
        bits = 1 << np.arange(len(self.positions))
        return np.asarray(self.actions)[admitted @ bits]
