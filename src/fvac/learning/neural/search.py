"""Where observations repeat, each episode is a search that the actor guides."""

import numpy as np

from fvac.learning.neural.recording import RecordingPopulation
from fvac.particles.archive import Archive

_CAPACITY = 512
_STAY = 0.5  # the chance that an absorbed particle tries another action where it is


class Search:
    """One particle, whose absorption set is what it has observed since its reset.

    A deterministic policy that observes the same twice is most likely going round in a circle.
    So the particle restarts from a state of this episode, with an action not yet tried there,
    and its ancestry is a path with no circle in it.
    """

    def __init__(self, population: RecordingPopulation, slot: int) -> None:
        self.population, self.slot = population, slot
        self.archive = Archive(population, _CAPACITY)
        self.places: dict[bytes, int] = {}  # of each observation, in `archive` and `untried`
        self.untried = np.zeros((_CAPACITY, population.engine.actions), bool)
        self.tries = np.zeros(_CAPACITY)  # infinite once no action is left
        self.place = 0

    def begin(self) -> None:
        self.places.clear()
        self.go_on(cut_off=False)

    def choose(self, scores: np.ndarray) -> int:
        """The untried action that the actor prefers."""
        untried = self.untried[self.place]
        action = int(np.where(untried, scores, -np.inf).argmax())
        untried[action] = False
        self.tries[self.place] += 1 if untried.any() else np.inf
        return action

    def go_on(self, cut_off: bool) -> bool:
        """Store the particle's new state, or restart it. False if the search is over."""
        population = self.population
        key = population.vectors[self.slot].tobytes()
        place = self.places.get(key)
        if place is None and not cut_off:
            return self._store(key)
        depths = population.depths
        if place is not None and depths[self.slot] < depths[self.archive.slots[place]]:
            self.archive.store([self.slot], [place])
        rng = population.engine.rng
        if place is None or self.tries[place] == np.inf or rng.random() > _STAY:
            place = int((self.tries[: len(self.places)] + rng.random(len(self.places))).argmin())
        self.place = place
        self.archive.restore([place], [self.slot])
        return bool(self.tries[place] < np.inf)

    def _store(self, key: bytes) -> bool:
        if len(self.places) == _CAPACITY:
            return False
        self.place = self.places[key] = len(self.places)
        self.archive.store([self.slot], [self.place])
        self.untried[self.place] = self.population.engine.allowed([self.slot])[0]
        self.tries[self.place] = 0
        return True
