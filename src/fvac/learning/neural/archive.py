"""One stored state for each cell, from which absorbed scouts restart."""

from collections import Counter
from collections.abc import Hashable

import numpy as np

from fvac.learning.neural.particles import Particles
from fvac.partitions.grid import Grid

_CAPACITY = 4096
_FEWEST_CELLS, _STEPS_PER_CELL = 600, 64
_REFRESH = 0.2  # the chance that an arrival replaces the stored one, and with it what is hidden


class Archive:
    """Counts the visits to cells. The well-visited ones are the absorption set.

    Cells are the user's if there are any, the observations if those repeat, or else a grid's.
    """

    def __init__(self, particles: Particles, repeating: bool) -> None:
        self.particles, self.rng = particles, particles.engine.rng
        self.slots = particles.new_slots(_CAPACITY)
        self.places: dict[Hashable, int] = {}  # of each cell in `slots`, `cells` and `visits`
        self.cells: list[Hashable] = []
        self.visits = np.zeros(_CAPACITY)
        self.own_cells = particles.engine.cells.partition is not None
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
        for index in np.flatnonzero(~absorbed).tolist():
            is_new = cells[index] not in self.places
            place = self._admit(cells[index]) if is_new else self.places[cells[index]]
            if is_new or refresh[index]:
                self.particles.copy(slots[index], self.slots[place])
            self.visits[place] += 1
            absorbed[index] = self.visits[place] > self.threshold
        return absorbed

    def restart(self, slot: int) -> bool:
        """Move a particle to a stored state, most likely a rare one. False if there is none."""
        if len(self.odds):
            place = np.searchsorted(self.odds, self.rng.random() * self.odds[-1])
            self.particles.copy(self.slots[place], slot)
        return len(self.odds) > 0

    def refit(self) -> None:
        """Draw the grid anew if the particles have outgrown it, or the data allow a finer one."""
        if not self.gridded:
            return
        count, vectors = self.particles.experience.count, self.particles.experience.rows["after"]
        ranges = np.ptp(vectors, axis=0)
        if count < 2 * self.fitted_to[0] and (ranges <= 1.3 * self.fitted_to[1]).all():
            return
        cells = np.clip(count / _STEPS_PER_CELL, _FEWEST_CELLS, _CAPACITY)
        self.grid, self.fitted_to = Grid.fit(vectors, cells), (count, ranges)
        kept = dict(zip(self._cells_of(self.slots), range(len(self.cells)), strict=False))
        self.cells, self.places = list(kept), {cell: place for place, cell in enumerate(kept)}
        self.slots = np.append(
            self.slots[[*kept.values()]], np.delete(self.slots, [*kept.values()])
        )
        counts = Counter(self.grid.keys(vectors))
        self.visits[: len(kept)] = [counts[cell] for cell in kept]
        self.review()

    def _cells_of(self, slots: np.ndarray) -> list[bytes]:
        vectors = self.particles.vectors[slots]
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
