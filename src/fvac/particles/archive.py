"""Stored states, from which particles restart (as in Go-Explore; Ecoffet et al., 2021)."""

import numpy as np

from fvac.arrays import Indices, grown
from fvac.jit import inline
from fvac.particles.population import Particles, Population, clone

EMPTY, FRESH, USED = range(3)  # a place is USED once a particle has restarted from its state
_PLACE = np.dtype([("slot", np.int64), ("status", np.int64)])


class Archive:
    """Numbered places, such as one for each cell. Each holds a particle, ancestry and all.

    Compiled drivers take `places`, which `grow` replaces.
    """

    def __init__(self, population: Population, size: int = 0) -> None:
        self.population = population
        self.places = np.zeros(0, _PLACE)
        self.grow(size)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def slots(self) -> np.ndarray:
        return self.places["slot"]

    @property
    def filled(self) -> np.ndarray:
        return self.places["status"] != EMPTY

    def grow(self, more: int) -> None:
        first = len(self)
        self.places = grown(self.places, more)
        self.slots[first:] = self.population.allocate(more)

    def store(self, slots: Indices, places: Indices) -> None:
        self.population.clone(slots, self.slots[places])
        self.places["status"][places] = FRESH

    def restore(self, places: Indices, slots: Indices) -> None:
        self.population.clone(self.slots[places], slots)
        self.places["status"][places] = USED

    def keep(self, places: Indices) -> None:
        """Number these places afresh from 0, and empty the others."""
        others = np.delete(self.places, places)
        others["status"] = EMPTY
        self.places = np.append(self.places[places], others)


class Reservoir(Archive):
    """A sample from a stream of weighted states: each place holds an independent draw."""

    def __init__(self, population: Population, size: int) -> None:
        super().__init__(population, size)
        self.clear(size)

    def clear(self, size: int) -> None:
        """Begin a sample in the first `size` places."""
        self.size = size
        self.weight = 0.0  # of all the states offered
        self.places["status"] = EMPTY

    @property
    def sample(self) -> np.ndarray:
        """Its slots: none, if nothing has been offered."""
        return self.slots[self.filled]

    def offer(self, slots: np.ndarray, weights: np.ndarray) -> None:
        offered = weights.sum()
        if offered > 0:
            rng = self.population.engine.rng
            self.weight += offered
            replaced = np.flatnonzero(rng.random(self.size) < offered / self.weight)
            self.store(rng.choice(slots, len(replaced), p=weights / offered), replaced)


@inline
def store(particles: Particles, places: np.ndarray, slot: int, place: int) -> None:
    clone(particles, slot, places[place].slot)
    places[place].status = FRESH


@inline
def restore(particles: Particles, places: np.ndarray, place: int, slot: int) -> None:
    clone(particles, places[place].slot, slot)
    places[place].status = USED
