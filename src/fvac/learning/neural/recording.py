"""A population that keeps each slot's observation as a vector, and records every transition."""

import numpy as np

from fvac.arrays import Indices, grown
from fvac.errors import FvacError
from fvac.learning.neural.replay import ReplayBuffer
from fvac.learning.task import Task
from fvac.observations import vector
from fvac.particles.population import Population

MAX_SIZE = 4096  # numbers in an observation


class RecordingPopulation(Population):
    """A transition has the same number in `replay` as in the ancestry. Making it takes a reset."""

    def __init__(self, task: Task) -> None:
        super().__init__(task.engine)
        self.task = task
        first = super().allocate(1)
        super().reset(first)
        (self.example,) = self.engine.observations(first)
        size = len(vector(self.example))
        if not 0 < size <= MAX_SIZE:
            raise FvacError(
                f"A network needs observations of 1 to {MAX_SIZE:,} numbers, and these have "
                f"{size:,}. Wrap the simulator so that it observes fewer, or numbers for its text."
            )
        self.replay = ReplayBuffer(size, self.engine.actions)
        self.vectors = np.zeros((1, size), np.float32)
        self._note_reset(first)

    def allocate(self, count: int) -> np.ndarray:
        self.vectors = grown(self.vectors, count)
        return super().allocate(count)

    def reset(self, slots: np.ndarray) -> np.ndarray:
        records = super().reset(slots)
        self._note_reset(slots)
        return records

    def advance(self, slots: np.ndarray, actions: Indices) -> np.ndarray:
        before, allowed_before = self.vectors[slots], self.engine.allowed(slots)
        parents = self.parents[slots]
        records = super().advance(slots, actions)
        after, allowed_after = self._observe(slots), self.engine.allowed(slots)
        self.vectors[slots] = after
        terminated = records["terminated"]
        if self.task.objective.is_average:  # an episode's end is just a way back to a start
            after[terminated], allowed_after[terminated] = self.start
            terminated = np.zeros(len(slots), bool)
        self.replay.add(
            before=before,
            after=after,
            allowed_before=allowed_before,
            allowed_after=allowed_after,
            action=np.asarray(actions),
            reward=records["reward"],
            duration=records["duration"],
            terminated=terminated,
            depth=self.depths[slots],
            parent=parents,
        )
        return records

    def clone(self, sources: Indices, targets: Indices) -> None:
        super().clone(sources, targets)
        self.vectors[targets] = self.vectors[sources]

    def _note_reset(self, slots: np.ndarray) -> None:
        self.vectors[slots] = self._observe(slots)
        self.start = self.vectors[slots[0]].copy(), self.engine.allowed(slots)[0]

    def _observe(self, slots: np.ndarray) -> np.ndarray:
        observations = self.engine.observations(slots)
        vectors = list(map(vector, observations))
        if {len(row) for row in vectors} != {self.vectors.shape[1]}:
            raise FvacError("A network needs observations that all hold as many numbers.")
        batch = np.array(vectors)
        if not np.isfinite(batch).all():
            wrong = observations[np.isfinite(batch).all(axis=1).argmin()]
            raise FvacError(f"The simulator gave an observation with NaN or infinity: {wrong!r}.")
        return batch
