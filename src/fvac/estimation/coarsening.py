"""When a run changes its cells, and to which.

It starts on the observations themselves. If they are too many, it takes a grid or, with several
coordinates, a view along each. While those hide what is measured, the views that pay are refined,
and then turned toward the states that paid most.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, cast

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fvac.estimation.coarse import Paths, length
from fvac.estimation.knowledge import Knowledge
from fvac.estimation.model import Model
from fvac.observations import hashable, numbers
from fvac.particles.edges import FIRST_CELL
from fvac.partitions.projection import Projection

SHORT_PATHS, LONG_PATHS = 500, 8000  # the steps that a grid is fitted to, and views
_FEW, _MANY, _TOO_MANY = 300, 8000, 50_000  # cells
_MOST_ON_A_GRID = 2  # coordinates, if any is real
_PATIENCE = 20_000  # the steps without progress after which cells are given up
_PURE = 0.25  # the share of paying steps, in the cells that pay, below which cells hide something
_PAYING = 0.01  # the share of the quantity that makes a view worth refining
_MOST_TURNS = 4

Cell = Callable[[Any], Any]
Sampler = Callable[[int], Paths | None]


class Stage(Enum):
    EXACT = auto()
    COUNTS = auto()  # a grid of the whole numbers alone
    GRID = auto()
    VIEWS = auto()
    REFINED = auto()
    LAST = auto()


@dataclass
class Coarsening:
    """With `whole`, every cell is wanted. With `bounded`, the quantity is decided by an event."""

    stage: Stage
    whole: bool
    bounded: bool
    found_at: float = np.inf  # the age of the present cells when their search ended
    paths: Paths | None = None
    aims: list[np.ndarray] = field(default_factory=list)  # the linear form that each view is along
    hasty: bool = True  # whether exact cells may be given up before they are too many
    turns: int = 0

    def next(
        self, known: Knowledge, novelty: float, age: int, spare: bool, sample: Sampler
    ) -> Cell | None:
        """New cells, if they are due. With steps to `spare`, better ones will repay a new start.

        `novelty` is the share of the last round's steps that found a cell.
        """
        cells, model = len(known.cells), known.model
        crowded = cells > _TOO_MANY or (cells > _MANY / 2 and novelty > 0.2)
        if self.stage is Stage.EXACT:
            due = self._too_many(known, novelty, crowded, spare)
            drifting = not due and self.hasty and _drifts(known, age)
            return self._first(sample, due) if due or drifting else None
        if self.stage in (Stage.COUNTS, Stage.GRID) and crowded:
            return self._all_views(sample)
        if model is None or not spare or (model.ordinary and model.rarity > 1e-3):
            return None
        stalled = not model.rarity and age > 2 * known.deepened + _PATIENCE * (1 + len(self.aims))
        hiding = age >= 2 * self.found_at and _hides(known, model)
        if self.stage is Stage.COUNTS and (stalled or hiding):
            return self._all_views(sample)
        if self.stage is Stage.VIEWS and stalled and self.hasty:
            self.stage, self.hasty, self.aims = Stage.EXACT, False, []
            return hashable
        if self.stage in (Stage.VIEWS, Stage.REFINED) and hiding:
            return self._refined_views(known, model)
        return None

    def _too_many(self, known: Knowledge, novelty: float, crowded: bool, spare: bool) -> bool:
        latest = list(map(numbers, known.cells.observations[-20:]))
        real = novelty > 0.2 and any(number % 1 > 0 for row in latest for number in row)
        growing = len(known.cells) > _MANY and novelty > 0.005 and len(latest[-1]) > 2
        self.hasty &= not (real or crowded)
        return real or (not self.whole and (crowded or (growing and spare and self.hasty)))

    def _first(self, sample: Sampler, due: bool) -> Cell | None:
        self.stage, paths = Stage.LAST, sample(SHORT_PATHS)
        if paths is not None and not paths.useful.all():
            paths = sample(LONG_PATHS)  # what rises for a while may yet fall, or start again
        if paths is None or not paths.size:
            return length
        useful, counts = paths.useful, paths.counts
        if useful.all() and not due:
            self.stage, self.hasty = Stage.EXACT, False
            return None
        if counts.all():
            return self._all_views(sample) if paths.size > 1 and not self.whole else None
        if self.whole or useful.sum() <= _MOST_ON_A_GRID or (useful == counts).all():
            self.stage = Stage.GRID
            return paths.grid(useful)
        if self.bounded and counts.any():
            self.stage = Stage.COUNTS
            return paths.grid(counts)
        return self._all_views(sample)

    def _all_views(self, sample: Sampler) -> Cell:
        self.paths = sample(LONG_PATHS)
        self.stage = Stage.LAST if self.paths is None else Stage.VIEWS
        if self.paths is None:
            return length
        self.aims = self.paths.axes()
        return Projection([self.paths.view(aim)[:2] for aim in self.aims])

    def _refined_views(self, known: Knowledge, model: Model) -> Cell | None:
        """The views that pay get a second axis, or are turned if they have one.

        The others go on searching, unless they are upstream of those, whose forecasts watch them.
        """
        paths, cell = cast(Paths, self.paths), cast(Projection, known.cells.partition)
        owners = [cast(tuple[int, ...], key)[0] for key in known.cells.keys]
        by_cell = (model.shares * abs(model.x))[FIRST_CELL:]
        paid = np.bincount(owners[: len(by_cell)], by_cell, len(self.aims))
        paying = np.flatnonzero(paid >= _PAYING * paid.sum()).tolist()
        refined = [self.aims[view] for view in paying]
        if self.stage is Stage.VIEWS:
            self.stage = Stage.REFINED
        else:
            self.turns, self.found_at = self.turns + 1, 2 * self.found_at
            self.stage = Stage.REFINED if self.turns < _MOST_TURNS else Stage.LAST
            groups = [[one for one in known.examples if cell(one[0])[0] == at] for at in paying]
            turned = paths.directions(list(filter(None, groups)))
            if not turned or all(paths.aligned(aim, turned) for aim in refined):
                return None
            refined = turned
        others = [
            aim
            for view, aim in enumerate(self.aims)
            if view not in paying and not any(paths.feeds(aim, other) for other in refined)
        ]
        self.aims = refined + others
        flat = [paths.view(aim) * [[1], [1], [0]] for aim in others]
        return Projection([*map(paths.view, refined), *flat])


def _drifts(known: Knowledge, age: int) -> bool:
    """Whether few cells can be come back to, as when the observation holds a clock."""
    edges, size = known.edges, known.size
    if size < _FEW or not _PATIENCE / 2 < age < 10 * _PATIENCE or not len(edges):
        return False
    graph = coo_array((edges["count"], (edges["source"], edges["target"])), (size, size))
    return np.bincount(connected_components(graph, connection="strong")[1]).max() < size / 10


def _hides(known: Knowledge, model: Model) -> bool:
    """Whether what is measured is rare even within the cells that pay most."""
    edges, paid = known.edges, model.shares * abs(model.x)
    count, x, xx = (np.bincount(edges["source"], edges[name]) for name in ("count", "x", "xx"))
    paying = (x**2 / np.where(xx, count * xx, np.inf))[: len(paid)]
    return bool(paid[: len(paying)] @ paying < _PURE * paid.sum())
