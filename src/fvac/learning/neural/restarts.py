"""Where absorbed scouts restart: at the stored state of a cell that is seldom visited."""

from collections import Counter
from collections.abc import Hashable

import numpy as np

from fvac.learning.neural.recording import RecordingPopulation
from fvac.particles.archive import Archive
from fvac.partitions.grid import Grid

_CAPACITY = 4096
_FEWEST_CELLS, _STEPS_PER_CELL = 600, 64
_REFRESH = 0.2  # the chance that an arrival replaces the stored one, and with it what is hidden


class Restarts:
    """Counts the visits to cells. The well-visited ones are the absorption set.

    Cells are the user's if there are any, the observations if those repeat, or else a grid's.
    """

    def __init__(self, population: RecordingPopulation, *, repeating: bool) -> None:
        self.population = population
        self.rng = population.engine.rng
        self.archive = Archive(population, _CAPACITY)
        self.places: dict[Hashable, int] = {}  # of each cell in `archive`, `cells` and `visits`
        self.cells: list[Hashable] = []
        self.visits = np.zeros(_CAPACITY)
        self.own_cells = population.engine.cells.partition is not None
        self.gridded = not (repeating or self.own_cells)
        self.grid: Grid | None = None
        self.fitted_to = 0, np.zeros(0)  # so many transitions, of these ranges
        self.threshold = np.inf
        self.odds = np.zeros(0)

    @property
    def absorbing(self) -> int:
        return int(np.count_nonzero(self.visits[: len(self.cells)] > self.threshold))

    def review(self) -> None:
        """Redraw the absorption set, and the odds of restarting in each cell."""
        if len(visits := self.visits[: len(self.cells)]):
            self.threshold = np.median(visits) + 2
            self.odds = np.cumsum(np.maximum(visits, 1) ** -2.0)

    def visit(self, slots: np.ndarray, records: np.ndarray) -> np.ndarray:
        """Count and store these arrivals, and tell which are in the absorption set."""
        absorbed = records["terminated"].copy()
        cells = records["cell"].tolist() if self.own_cells else self._cells_of(slots)
        refresh = self.rng.random(len(slots)) < _REFRESH
        stored = {}  # by place
        for index in np.flatnonzero(~absorbed).tolist():
            is_new = cells[index] not in self.places
            place = self._admit(cells[index]) if is_new else self.places[cells[index]]
            if is_new or refresh[index]:
                stored[place] = slots[index]
            self.visits[place] += 1
            absorbed[index] = self.visits[place] > self.threshold
        if stored:
            self.archive.store(list(stored.values()), list(stored))
        return absorbed

    def restart(self, slot: int) -> bool:
        """Move a particle to a stored state, most likely a rare one. False if there is none."""
        if len(self.odds):
            place = np.searchsorted(self.odds, self.rng.random() * self.odds[-1])
            self.archive.restore([int(place)], [slot])
        return len(self.odds) > 0

    def refit(self) -> None:
        """Draw the grid anew if the particles have outgrown it, or the data allow a finer one."""
        if not self.gridded:
            return
        replay = self.population.replay
        vectors = replay.rows["after"]
        ranges = np.ptp(vectors, axis=0)
        if replay.count < 2 * self.fitted_to[0] and (ranges <= 1.3 * self.fitted_to[1]).all():
            return
        cells = np.clip(replay.count / _STEPS_PER_CELL, _FEWEST_CELLS, _CAPACITY)
        self.grid = Grid.fit(vectors, cells)
        self.fitted_to = replay.count, ranges
        kept = dict(zip(self._cells_of(self.archive.slots), range(len(self.cells)), strict=False))
        self.archive.keep(list(kept.values()))
        self.cells = list(kept)
        self.places = {cell: place for place, cell in enumerate(kept)}
        counts = Counter(self.grid.keys(vectors))
        self.visits[: len(kept)] = [counts[cell] for cell in kept]
        self.review()

    def _cells_of(self, slots: np.ndarray) -> list[bytes]:
        vectors = self.population.vectors[slots]
        return self.grid.keys(vectors) if self.grid else [row.tobytes() for row in vectors]

    def _admit(self, cell: Hashable) -> int:
        """A place for a new cell. A full archive forgets one at random."""
        place = len(self.cells)
        if place < _CAPACITY:
            self.cells.append(cell)
        else:
            place = int(self.rng.integers(_CAPACITY))
            del self.places[self.cells[place]]
        self.cells[place], self.places[cell], self.visits[place] = cell, place, 0
        return place
