"""A policy that looks its cell up in a table."""

from collections.abc import Hashable, Sequence

import numpy as np

from fvac.errors import FvacError
from fvac.observations import Allowed, Observation, hashable
from fvac.partitions.partition import Partition, cell_key
from fvac.policies.policy import Policy
from fvac.policies.storage import Arrays, Header

_UNSEEN = -1  # the table's last row serves every cell that has none of its own


class TablePolicy(Policy):
    """`scores[n]` ranks the actions in the cell `keys[n]`.

    In a cell that it never saw, it uses the scores `unseen`: by default, how often it takes each
    action elsewhere.
    """

    def __init__(
        self,
        keys: Sequence[Hashable],
        scores: np.ndarray,
        cell: Partition | None = None,
        allowed: Allowed | None = None,
        unseen: np.ndarray | None = None,
    ) -> None:
        self.keys = list(keys)
        self.scores = np.nan_to_num(np.array(scores, float))
        self.cell = cell
        self.allowed = allowed
        if unseen is None:
            unseen = np.bincount(self.scores.argmax(axis=1), minlength=self.scores.shape[1])
        self._rows = {key: row for row, key in enumerate(self.keys)}
        self._table = np.vstack([self.scores, unseen])

    def preferences(self, observations: Sequence[Observation]) -> np.ndarray:
        keys = (cell_key(observation, self.cell) for observation in observations)
        rows = [self._rows.get(key, _UNSEEN) for key in keys]
        return self._table[rows]

    def contents(self) -> tuple[Header, Arrays]:
        header = {"kind": "table", "keys": self.keys, "needs_cell": self.cell is not None}
        return header, {"scores": self.scores, "unseen": self._table[_UNSEEN]}

    @classmethod
    def read(cls, header: Header, arrays: Arrays, cell: Partition | None) -> "TablePolicy":
        if header["needs_cell"] and cell is None:
            raise FvacError(
                "This policy is a table over your own cells: pass the same cell= again."
            )
        keys = [hashable(key) for key in header["keys"]]
        return cls(keys, arrays["scores"], cell, unseen=arrays["unseen"])
