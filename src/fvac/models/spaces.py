"""How a simulator's own actions are numbered, and how its observations come in batches."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from fvac.errors import FvacError
from fvac.observations import Action, Mask, Observation

Integers: TypeAlias = "int | list[Integers]"  # in the shape of one action


@dataclass(frozen=True)
class Spaces:
    """Plain data, which a policy's file holds. An action is an integer, or an array of them."""

    sizes: Integers  # how many values each part of an action has
    start: Integers  # the least action
    dtype: str
    dimensions: int  # of the first array in one observation

    @cached_property
    def count(self) -> int:
        return math.prod(self._flat_sizes)

    @cached_property
    def actions(self) -> np.ndarray:
        """The simulator's action for each number."""
        parts = np.indices(self._flat_sizes).reshape(-1, self.count).T
        offsets = parts.reshape(-1, *np.shape(self.sizes))
        return (offsets + self.start).astype(self.dtype)

    def action(self, number: int) -> Action:
        if type(self.start) is int:
            return self.start + number
        return self.actions[number].copy()

    def number(self, action: Action) -> int | None:
        """The number of an action, or None if it is no action."""
        if np.shape(action) != np.shape(self.sizes):
            return None
        parts = np.ravel(np.subtract(action, self.start))
        if (parts % 1 != 0).any() or (parts < 0).any() or (parts >= self._flat_sizes).any():
            return None
        return int(np.ravel_multi_index(tuple(parts.astype(int)), self._flat_sizes))

    def mask(self, mask: Mask) -> Mask:
        """A new flag for each number, from such flags or from the masks of an action's parts."""
        if type(self.start) is int:
            return mask.copy() if type(mask) is np.ndarray else list(mask)
        flags = _flat(mask)
        if len(flags) == sum(self._flat_sizes):
            parts = np.split(flags, np.cumsum(self._flat_sizes)[:-1])
            return np.all(np.meshgrid(*parts, indexing="ij"), axis=0).ravel()
        if len(flags) != self.count:
            raise FvacError(f"This action_mask does not fit actions of sizes {self.sizes}: {mask}")
        return flags

    def is_batch(self, observation: Observation) -> bool:
        if isinstance(observation, list) and isinstance(observation[0], tuple | Mapping):
            return True
        return np.ndim(_first_array(observation)) > self.dimensions

    @cached_property
    def _flat_sizes(self) -> list[int]:
        return np.ravel(self.sizes).tolist()


def unbatch(batch: Observation) -> list[Observation]:
    """The observations in a batch, which may be a dict or a tuple of batches."""
    if isinstance(batch, Mapping):
        rows = unbatch(tuple(batch.values()))
        return [dict(zip(batch, row, strict=True)) for row in rows]
    if isinstance(batch, tuple):
        return list(zip(*map(unbatch, batch), strict=True))
    if isinstance(batch, np.ndarray) and batch.ndim == 1:
        return batch.tolist()
    return list(batch)


def _first_array(observation: Observation) -> Observation:
    if isinstance(observation, Mapping):
        return _first_array(observation[min(observation)])
    if isinstance(observation, tuple):
        return _first_array(observation[0])
    return observation


def _flat(mask: Mask) -> np.ndarray:
    if isinstance(mask, tuple | list):
        return np.concatenate([_flat(part) for part in mask])
    return np.ravel(mask).astype(bool)
