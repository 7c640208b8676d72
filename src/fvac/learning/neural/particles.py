"""Particles and stored states in the engine's slots, each with its place in the family tree."""

from typing import Any

import numpy as np

from fvac.engine.engine import Slots
from fvac.errors import FvacError
from fvac.learning.contract import Task
from fvac.learning.neural.experience import NONE, Experience
from fvac.observations import vector

MAX_SIZE = 4096  # numbers in an observation


class Particles:
    """Steps slots in batches, and records every transition. Making it resets slot 0."""

    def __init__(self, task: Task) -> None:
        self.engine, self.endless = task.engine, task.objective == "average"
        self.engine.reserve(1)
        self.engine.reset([0])
        self.example: Any = self.engine.observations([0])[0]
        size = len(vector(self.example))
        if not 0 < size <= MAX_SIZE:
            raise FvacError(
                f"A network needs observations of 1 to {MAX_SIZE:,} numbers, and these have "
                f"{size:,}. Wrap the simulator so that it observes fewer, or numbers for its text."
            )
        self.experience = Experience(size, self.engine.actions)
        self.vectors = np.zeros((1, size), np.float32)
        self.arrivals = np.full(1, NONE)  # the transition that led to each slot's state
        self.depths = np.zeros(1, int)
        self.start = self._observe([0])[0], self.allowed([0])[0]  # the latest reset's

    def new_slots(self, count: int) -> np.ndarray:
        first = len(self.depths)
        self.engine.reserve(first + count)
        self.vectors = np.pad(self.vectors, ((0, count), (0, 0)))
        self.arrivals = np.pad(self.arrivals, (0, count))
        self.depths = np.pad(self.depths, (0, count))
        return first + np.arange(count)

    def allowed(self, slots: Slots) -> np.ndarray:
        return self.engine.choices[slots] > 0

    def reset(self, slots: np.ndarray) -> None:
        self.engine.reset(slots)
        self.vectors[slots] = self._observe(slots)
        self.arrivals[slots], self.depths[slots] = NONE, 0
        self.start = self.vectors[slots[0]].copy(), self.allowed(slots)[0]

    def advance(self, slots: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Step each slot, and give the engine's records."""
        before, allowed_before = self.vectors[slots], self.allowed(slots)
        records = self.engine.advance(slots, actions)
        after, allowed_after = self._observe(slots), self.allowed(slots)
        self.vectors[slots] = after
        self.depths[slots] += 1
        if self.endless:  # in the long run, an episode's end is just a way back to a start
            after[records["terminated"]], allowed_after[records["terminated"]] = self.start
        self.arrivals[slots] = self.experience.add(
            before=before,
            after=after,
            allowed_before=allowed_before,
            allowed_after=allowed_after,
            action=actions,
            reward=records["reward"],
            duration=records["duration"],
            terminated=records["terminated"] & (not self.endless),
            depth=self.depths[slots],
            parent=self.arrivals[slots],
        )
        return records

    def copy(self, source: int, target: int) -> None:
        self.engine.copy([source], [target])
        self.vectors[target] = self.vectors[source]
        self.arrivals[target], self.depths[target] = self.arrivals[source], self.depths[source]

    def _observe(self, slots: Slots) -> np.ndarray:
        observations = self.engine.observations(slots)
        vectors = list(map(vector, observations))
        if {len(row) for row in vectors} != {self.vectors.shape[1]}:
            raise FvacError("A network needs observations that all hold as many numbers.")
        if not np.isfinite(batch := np.array(vectors)).all():
            wrong = observations[np.isfinite(batch).all(axis=1).argmin()]
            raise FvacError(f"The simulator gave an observation with NaN or infinity: {wrong!r}.")
        return batch
