"""Where the particles go: scouts toward rare cells, and runners where the actor takes them."""

import numpy as np

from fvac.learning.neural.recording import RecordingPopulation
from fvac.learning.neural.restarts import Restarts
from fvac.learning.neural.search import Search
from fvac.policies.network import NetworkPolicy

SIZE = 16
_SCOUTS_UNGUIDED, _SCOUTS_GUIDED, _SCOUTS_BESIDE_SEARCHES = 14, 6, 2
_SCOUT_NOISE, _MOST_RUNNER_NOISE = 0.6, 0.1  # chances of starting to hold a random action
_LONGEST_HOLD = 30
_SHORTEST_FLIGHT = 8  # the steps after a restart in which a scout cannot be absorbed


class Swarm:
    """The first few particles are scouts. The others are runners, which start from real resets."""

    def __init__(self, population: RecordingPopulation, restarts: bool) -> None:
        self.population, self.may_restart, self.rng = population, restarts, population.engine.rng
        self.slots = population.allocate(SIZE)
        self.ended = np.ones(SIZE, bool)  # waiting for a reset
        self.flights = np.zeros(SIZE, int)  # steps since a reset or restart
        self.held, self.holds = np.zeros(SIZE, int), np.zeros(SIZE, int)
        self.restarts: Restarts | None = None
        self.searches: dict[int, Search] = {}
        self.searched: list[int] = []  # the transitions of searches, for the learner to collect

    def run(self, until: int, actor: NetworkPolicy | None, longest: int) -> None:
        """Step until the engine has counted `until` steps. Episodes last at most `longest`."""
        scouts = self._scouts(guided=actor is not None)
        runners = np.linspace(0, _MOST_RUNNER_NOISE, SIZE - scouts)
        noise = np.append(np.full(scouts, _SCOUT_NOISE), runners) if actor else np.ones(SIZE)
        while (left := until - self.population.engine.steps) > 0:
            if self.ended.any():
                self._reset(np.flatnonzero(self.ended)[:left])
            else:
                self._advance(self._choose(actor, noise)[:left], scouts, longest)
        if self.may_restart and self.population.replay.count:
            self.restarts = self.restarts or self._organise()
            self.restarts.refit()

    def _organise(self) -> Restarts:
        """After the first plain steps, it is known whether observations repeat."""
        vectors = self.population.replay.rows["after"]
        repeating = bool((vectors == vectors.round()).all())
        if repeating:
            searchers = range(_SCOUTS_BESIDE_SEARCHES, SIZE)
            self.searches = {
                index: Search(self.population, self.slots[index]) for index in searchers
            }
            self.ended[searchers] = True
        return Restarts(self.population, repeating=repeating)

    def _scouts(self, guided: bool) -> int:
        if self.restarts is None:
            return 0
        if self.searches:
            return _SCOUTS_BESIDE_SEARCHES
        return _SCOUTS_GUIDED if guided else _SCOUTS_UNGUIDED

    def _reset(self, indices: np.ndarray) -> None:
        self.population.reset(self.slots[indices])
        self.ended[indices], self.flights[indices], self.holds[indices] = False, 0, 0
        for index in self.searches.keys() & indices.tolist():
            self.searches[index].begin()

    def _choose(self, actor: NetworkPolicy | None, noise: np.ndarray) -> np.ndarray:
        """The actor's choices, or random actions held for heavy-tailed times, to get somewhere."""
        rng, allowed = self.rng, self.population.engine.allowed(self.slots)
        random = rng.random(allowed.shape)
        scores = actor.scores(self.population.vectors[self.slots]) if actor else random
        begins = (self.holds <= 0) & (rng.random(SIZE) < noise)
        self.held[begins] = np.where(allowed, random, -1).argmax(axis=1)[begins]
        self.holds[begins] = np.minimum(rng.zipf(2, begins.sum()), _LONGEST_HOLD)
        holding = (self.holds > 0) & allowed[np.arange(SIZE), self.held]
        actions = np.where(holding, self.held, np.where(allowed, scores, -np.inf).argmax(axis=1))
        self.holds -= 1
        for index, search in self.searches.items():
            actions[index] = search.choose(scores[index])
        return actions

    def _advance(self, actions: np.ndarray, scouts: int, longest: int) -> None:
        slots = self.slots[: len(actions)]
        records = self.population.advance(slots, actions)
        cut_off = records["truncated"] | (self.population.depths[slots] >= longest)
        self.ended[: len(slots)] = records["terminated"] | cut_off
        self.flights += 1
        if self.restarts is None:
            return
        absorbed = self.restarts.visit(slots, records)
        absorbed &= self.flights[: len(slots)] >= _SHORTEST_FLIGHT
        absorbed |= records["terminated"] | records["truncated"]
        self.restarts.review()
        self.ended[:scouts] = False
        for index in np.flatnonzero(absorbed[:scouts]).tolist():
            self.ended[index] = not self.restarts.restart(slots[index])
            self.flights[index] = self.holds[index] = 0
        for index, search in self.searches.items():
            if index < len(slots):
                self.searched.append(self.population.parents[slots[index]])
                self.ended[index] = records["terminated"][index] or not search.go_on(cut_off[index])
