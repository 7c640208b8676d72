"""A policy that looks its cell up in a table."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from fvac.errors import FvacError
from fvac.observations import hashable
from fvac.partitions.partition import cell_key
from fvac.policies.policy import Policy


class TablePolicy(Policy):
    """`scores[n]` ranks the actions in the cell `keys[n]`.

    In a cell that it never saw, it uses the scores `unseen`: by default, how often it takes each
    action elsewhere.
    """

    def __init__(
        self,
        keys: Sequence[Hashable],
        scores: np.ndarray,
        cell: Callable[[Any], Any] | None = None,
        allowed: Callable[[Any], Any] | None = None,
        unseen: np.ndarray | None = None,
    ) -> None:
        self.keys, self.scores = list(keys), np.nan_to_num(np.array(scores, float))
        self.cell, self.allowed = cell, allowed
        self._rows = {key: row for row, key in enumerate(self.keys)}
        if unseen is None:
            unseen = np.bincount(self.scores.argmax(axis=1), minlength=self.scores.shape[1])
        self._table = np.vstack([self.scores, unseen])

    def preferences(self, observations: Sequence[Any]) -> np.ndarray:
        keys = (cell_key(observation, self.cell) for observation in observations)
        return self._table[[self._rows.get(key, -1) for key in keys]]

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        data = {"kind": "table", "keys": self.keys, "needs_cell": self.cell is not None}
        return data, {"scores": self.scores, "unseen": self._table[-1]}

    @classmethod
    def read(
        cls, data: dict[str, Any], arrays: dict[str, np.ndarray], cell: Callable[[Any], Any] | None
    ) -> "TablePolicy":
        if data["needs_cell"] and cell is None:
            raise FvacError(
                "This policy is a table over your own cells: pass the same cell= again."
            )
        keys = [hashable(key) for key in data["keys"]]
        return cls(keys, arrays["scores"], cell, unseen=arrays["unseen"])
