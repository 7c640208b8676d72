"""When a run changes its cells, and to which.

It starts on the observations themselves. If they are too many, it takes a grid or, with several
coordinates, a projection along each. While those hide what is measured, the projections that pay
are refined, and then refitted toward the states that paid most.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol, cast

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fvac.estimation.ensemble.functionals import Features, Paths
from fvac.estimation.ensemble.importance import NodeChain
from fvac.estimation.ensemble.survey import Survey
from fvac.estimation.nodes import FIRST_CELL
from fvac.models.events import Measure
from fvac.observations import Observation, hashable, numbers
from fvac.partitions.partition import Partition, by_length
from fvac.partitions.projection import Projection

SHORT_PATHS, LONG_PATHS = 500, 8000  # the steps that a grid is fitted to, and projections
_FEW, _MANY, _TOO_MANY = 300, 8000, 50_000  # cells
_MOST_ON_A_GRID = 3  # coordinates, if any is real
_PATIENCE = 20_000  # the steps without progress after which cells are given up
_PURE = 0.25  # the share of paying steps, in the cells that pay, below which cells hide something
_PAYING = 0.01  # the share of the quantity that makes a projection worth refining
_MOST_REFITS = 4


class Sampler(Protocol):
    def __call__(self, steps: int, features: Features = numbers) -> Paths | None: ...


class Stage(Enum):
    EXACT = auto()
    COUNTS = auto()  # a grid of the whole numbers alone
    GRID = auto()
    PROJECTIONS = auto()
    REFINED = auto()
    LAST = auto()


@dataclass
class Coarsening:
    """With `by_cell`, every cell is wanted. With `bounded`, the quantity is decided by an event."""

    stage: Stage
    by_cell: bool
    bounded: bool
    measure: Measure | None = None  # which shows how near the event is
    has_clock: bool = False  # whether one was left out of the cells
    found_at: float = np.inf  # the age of the present cells when their search ended
    paths: Paths | None = None
    directions: list[np.ndarray] = field(
        default_factory=list
    )  # the linear functional that each projection is along
    may_leave_early: bool = True  # whether exact cells may be given up before they are too many
    refits: int = 0

    def next(
        self, survey: Survey, novelty: float, age: int, sample: Sampler, *, spare: bool
    ) -> Partition | None:
        """New cells, if they are due. With steps to `spare`, better ones will repay a new start.

        `novelty` is the share of the last round's steps that found a cell.
        """
        cells, chain = len(survey.cells), survey.chain
        crowded = cells > _TOO_MANY or (cells > _MANY / 2 and novelty > 0.2)
        if self.stage is Stage.EXACT:
            due = self._too_many(survey, novelty, crowded, spare)
            drifting = not due and self.may_leave_early and _drifts(survey, age)
            return self._first(sample, due) if due or drifting else None
        if self.stage in (Stage.COUNTS, Stage.GRID) and crowded:
            return self._all_projections(sample)
        if chain is None or not spare or (chain.nothing_is_rare and chain.rarity > 1e-3):
            return None
        stalled = not chain.rarity and age > 2 * survey.deepened + _PATIENCE * (
            1 + len(self.directions)
        )
        hiding = age >= 2 * self.found_at and _hides(chain)
        if self.stage is Stage.COUNTS and (stalled or hiding):
            return self._all_projections(sample)
        if self.stage is Stage.PROJECTIONS and stalled and self.may_leave_early:
            self.stage, self.may_leave_early, self.directions = Stage.EXACT, False, []
            return hashable
        if self.stage in (Stage.PROJECTIONS, Stage.REFINED) and hiding:
            return self._refined_projections(survey, chain)
        return None

    def _too_many(self, survey: Survey, novelty: float, crowded: bool, spare: bool) -> bool:
        latest = list(map(numbers, survey.cells.observations[-20:]))
        once = (
            survey.chain is not None
            and (survey.chain.visits < 2).sum() > _FEW / 10 + survey.size / 2
        )
        real = (novelty > 0.2 or once) and any(number % 1 > 0 for row in latest for number in row)
        growing = len(survey.cells) > _MANY and novelty > 0.005 and len(latest[-1]) > 2
        self.may_leave_early &= not (real or crowded)
        return real or (
            not self.by_cell and (crowded or (growing and spare and self.may_leave_early))
        )

    def _first(self, sample: Sampler, due: bool) -> Partition | None:
        self.stage, paths = Stage.LAST, sample(SHORT_PATHS)
        if paths is not None and not paths.useful.all():
            paths = sample(LONG_PATHS)  # what rises for a while may yet fall, or start again
        if paths is None or not paths.size:
            return (
                by_length if self.measure is None else self._along(self.measure, sample, alone=True)
            )
        useful, counts = paths.useful, paths.counts
        self.has_clock = not useful.all()
        if useful.all() and not due:
            self.stage, self.may_leave_early = Stage.EXACT, False
            return None
        if counts.all():
            return self._all_projections(sample) if paths.size > 1 and not self.by_cell else None
        if self.by_cell or useful.sum() <= _MOST_ON_A_GRID or (useful != counts).sum() <= 1:
            self.stage = Stage.GRID
            return paths.grid(useful)
        if self.bounded and counts.any() and self.measure is None:
            self.stage = Stage.COUNTS
            return paths.grid(counts)
        return self._all_projections(sample)

    def _along(self, measure: Measure, sample: Sampler, *, alone: bool) -> Partition:
        """Bins of the measure and, unless it is taken `alone`, of its LSTD value."""
        features = MeasureFirst(measure, alone)
        self.stage, paths = Stage.LAST, sample(LONG_PATHS, features)
        if paths is None:
            return self._along(measure, sample, alone=True)
        return OfFeatures(Projection([paths.projection(np.eye(1, paths.size)[0])]), features)

    def _all_projections(self, sample: Sampler) -> Partition:
        if self.measure is not None:
            return self._along(self.measure, sample, alone=False)
        self.paths = sample(LONG_PATHS)
        self.stage = Stage.LAST if self.paths is None else Stage.PROJECTIONS
        if self.paths is None:
            return by_length
        self.directions = self.paths.axes()
        return Projection([self.paths.projection(direction)[:2] for direction in self.directions])

    def _refined_projections(self, survey: Survey, chain: NodeChain) -> Partition | None:
        """The projections that pay get a second axis, or are refitted if they have one.

        The others go on searching, unless they are upstream of those, whose LSTD values watch them.
        """
        paths, cell = cast(Paths, self.paths), cast(Projection, survey.cells.partition)
        owners = [cast(tuple[int, ...], key)[0] for key in survey.cells.keys]
        by_cell = (chain.shares * abs(chain.numerators))[FIRST_CELL:]
        paid = np.bincount(owners[: len(by_cell)], by_cell, len(self.directions))
        paying = np.flatnonzero(paid >= _PAYING * paid.sum()).tolist()
        refined = [self.directions[projection] for projection in paying]
        if self.stage is Stage.PROJECTIONS:
            self.stage = Stage.REFINED
        else:
            self.refits, self.found_at = self.refits + 1, 2 * self.found_at
            self.stage = Stage.REFINED if self.refits < _MOST_REFITS else Stage.LAST
            groups = [[one for one in survey.examples if cell(one[0])[0] == at] for at in paying]
            refitted = paths.directions(list(filter(None, groups)))
            if not refitted or all(paths.aligned(direction, refitted) for direction in refined):
                return None
            refined = refitted
        others = [
            direction
            for projection, direction in enumerate(self.directions)
            if projection not in paying
            and not any(paths.feeds(direction, other) for other in refined)
        ]
        self.directions = refined + others
        flat = [paths.projection(direction) * [[1], [1], [0]] for direction in others]
        return Projection([*map(paths.projection, refined), *flat])


@dataclass(frozen=True)
class MeasureFirst:
    measure: Measure
    alone: bool

    def __call__(self, observation: Observation) -> list[float]:
        return [float(self.measure(observation)), *([] if self.alone else numbers(observation))]


@dataclass(frozen=True)
class OfFeatures:
    projection: Projection
    features: Features

    def __call__(self, observation: Observation) -> object:
        return self.projection(self.features(observation))


def _drifts(survey: Survey, age: int) -> bool:
    """Whether few cells can be come back to, as when the observation holds a clock."""
    edges, size = survey.transitions, survey.size
    if size < _FEW or not _PATIENCE / 2 < age < 10 * _PATIENCE or not len(edges):
        return False
    graph = coo_array((edges["weight"], (edges["source"], edges["target"])), (size, size))
    return np.bincount(connected_components(graph, connection="strong")[1]).max() < size / 10


def _hides(chain: NodeChain) -> bool:
    """Whether what is measured is rare even within the cells that pay most."""
    paid = chain.shares * abs(chain.numerators)
    paying_steps = chain.numerators**2 / np.where(chain.squares, chain.squares, np.inf)
    return bool(paid @ paying_steps < _PURE * paid.sum())
