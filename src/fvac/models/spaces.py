"""How a simulator's own actions are numbered, and how its observations come in batches."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fvac.errors import FvacError


@dataclass(frozen=True)
class Spaces:
    """Plain data, which a policy's file holds. An action is an integer, or an array of them."""

    sizes: Any  # how many values each part of an action has: an integer, or nested lists
    start: Any  # the least action
    dtype: str
    dimensions: int  # of the first array in one observation

    @cached_property
    def count(self) -> int:
        return math.prod(np.ravel(self.sizes).tolist())

    @cached_property
    def actions(self) -> np.ndarray:
        """The simulator's action for each number."""
        parts = np.indices(np.ravel(self.sizes).tolist()).reshape(-1, self.count).T
        return (parts.reshape(-1, *np.shape(self.sizes)) + self.start).astype(self.dtype)

    def action(self, number: int) -> Any:
        return self.start + number if type(self.start) is int else self.actions[number].copy()

    def number(self, action: Any) -> int | None:
        """The number of an action, or None if it is no action."""
        if np.shape(action) != np.shape(self.sizes):
            return None
        parts = np.ravel(np.subtract(action, self.start))
        if (parts % 1 != 0).any() or (parts < 0).any() or (parts >= np.ravel(self.sizes)).any():
            return None
        return int(np.ravel_multi_index(tuple(parts.astype(int)), np.ravel(self.sizes).tolist()))

    def mask(self, mask: Any) -> Any:
        """One flag for each number, from that or from the masks of an action's parts."""
        if type(self.start) is int:
            return mask.copy() if type(mask) is np.ndarray else list(mask)
        sizes = np.ravel(self.sizes)
        flags = _flat(mask)
        if len(flags) == sizes.sum():
            parts = np.split(flags, sizes.cumsum()[:-1])
            return np.all(np.meshgrid(*parts, indexing="ij"), axis=0).ravel()
        if len(flags) != self.count:
            raise FvacError(f"This action_mask does not fit actions of sizes {self.sizes}: {mask}")
        return flags

    def is_batch(self, observation: Any) -> bool:
        if isinstance(observation, list) and isinstance(observation[0], tuple | Mapping):
            return True
        while isinstance(observation, tuple | Mapping):
            first = min(observation) if isinstance(observation, Mapping) else 0
            observation = observation[first]
        return np.ndim(observation) > self.dimensions


def unbatch(batch: Any) -> list[Any]:
    """The observations in a batch, which may be a dict or a tuple of batches."""
    if isinstance(batch, Mapping):
        return [dict(zip(batch, row, strict=True)) for row in unbatch(tuple(batch.values()))]
    if isinstance(batch, tuple):
        return list(zip(*map(unbatch, batch), strict=True))
    return batch.tolist() if isinstance(batch, np.ndarray) and batch.ndim == 1 else list(batch)


def _flat(mask: Any) -> np.ndarray:
    if isinstance(mask, tuple | list):
        return np.concatenate([_flat(part) for part in mask])
    return np.ravel(mask).astype(bool)
