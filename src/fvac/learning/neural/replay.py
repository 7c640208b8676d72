"""The particles' transitions, and the ancestry that links them."""

import numpy as np

from fvac.arrays import grown
from fvac.particles.population import NO_PARENT

NONE = NO_PARENT  # the number of no transition
_MAX_BYTES, _MAX_ROWS = 2**28, 2**20


class ReplayBuffer:
    """The latest transitions. They are numbered from 0; `n` lies in the row `n % capacity`.

    A transition's parent led to the state that it left. Restarts give a parent several children,
    of which the latest is its successor. So successors cut the family tree into disjoint paths.
    """

    def __init__(self, size: int, actions: int) -> None:
        fields = [
            ("before", np.float32, (size,)),
            ("after", np.float32, (size,)),
            ("allowed_before", np.bool_, (actions,)),
            ("allowed_after", np.bool_, (actions,)),
            ("action", np.int32),
            ("reward", np.float64),
            ("duration", np.float64),
            ("terminated", np.bool_),
            ("is_retry", np.bool_),  # its parent already had a child
            ("depth", np.int32),  # steps since the reset
            ("parent", np.int64),
            ("successor", np.int64),
        ]
        self.table = np.zeros(0, np.dtype(fields, align=True))
        self.capacity = min(_MAX_ROWS, _MAX_BYTES // self.table.itemsize)
        self.count = 0

    @property
    def rows(self) -> np.ndarray:
        """All that are kept, in no set order."""
        return self.table[: self.count]

    @property
    def oldest(self) -> int:
        return max(0, self.count - self.capacity)

    def __getitem__(self, numbers: np.ndarray) -> np.ndarray:
        return self.table.take(numbers % self.capacity)

    def add(self, **columns: np.ndarray) -> np.ndarray:
        """Keep a batch, and give its numbers."""
        parents = columns["parent"]
        numbers = self.count + np.arange(len(parents))
        self.count += len(parents)
        if len(self.table) < min(self.count, self.capacity):
            self.table = grown(self.table, min(2 * self.count, self.capacity) - len(self.table))
        rows = numbers % self.capacity
        for name, column in {**columns, "successor": NONE}.items():
            self.table[name][rows] = column
        kept = parents >= self.oldest
        successors, places = self.table["successor"], parents % self.capacity
        self.table["is_retry"][rows] = kept & (successors[np.where(kept, places, 0)] != NONE)
        successors[places[kept]] = numbers[kept]
        return numbers

    def ancestry(self, number: int) -> list[int]:
        """A transition and those that led to it, back to the reset or the oldest one kept."""
        path, parents = [], self.table["parent"]
        while number >= self.oldest:
            path.append(number)
            number = int(parents[number % self.capacity])
        return path

    def paths(self, count: int, length: int, rng: np.random.Generator) -> np.ndarray:
        """Numbers of shape (length, count), each column a run of successors.

        Where a path ends, the column goes on at the head of another. Every transition is then
        as likely as any other, whatever came of it: a bias there would misjudge risks.
        """
        successors = self.rows["successor"]
        is_head = np.ones(len(successors), bool)
        is_head[successors[successors != NONE] % self.capacity] = False
        heads = self.oldest + (np.flatnonzero(is_head) - self.oldest) % self.capacity
        numbers = [rng.integers(self.oldest, self.count, count)]
        for _ in range(length - 1):
            following = successors[numbers[-1] % self.capacity]
            numbers.append(np.where(following == NONE, rng.choice(heads, count), following))
        return np.array(numbers)
