"""The cells of a partition, numbered as they are met."""

import math
from collections.abc import Hashable

from fvac.observations import Observation, hashable
from fvac.partitions.partition import Partition

UNKNOWN = -1  # the number of every cell that is first met once the limit is reached


class Cells:
    """`keys[n]` is the n-th cell met, and `observations[n]` the first observation seen in it."""

    def __init__(self, partition: Partition | None = None, limit: float = math.inf) -> None:
        self.partition = partition
        self.limit = limit
        self.keys: list[Hashable] = []
        self.observations: list[Observation] = []
        self.numbers: dict[Hashable, int] = {}

    def __len__(self) -> int:
        return len(self.keys)

    def number(self, observation: Observation) -> int:
        cell = observation if self.partition is None else self.partition(observation)
        try:
            return self.numbers[cell]  # most cells are their own keys
        except (KeyError, TypeError):
            key = hashable(cell)
        if key not in self.numbers and len(self.keys) < self.limit:
            self.numbers[key] = len(self.keys)
            self.keys.append(key)
            self.observations.append(observation)
        return self.numbers.get(key, UNKNOWN)
