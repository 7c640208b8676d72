"""Linear functionals of the observation, fitted to plain paths, to make coarser cells from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

import numpy as np

from fvac.engine.engine import Engine, SavedSlot
from fvac.observations import Observation, numbers
from fvac.particles.population import Population
from fvac.particles.rollout import draw_actions, rollout
from fvac.partitions.projection import Projection

_CHAINS = 8
_RISES = 20  # of a coordinate that never falls, to make it a clock
_HORIZONS = 20  # that the paths must hold in all
_NEGLIGIBLE = 0.15  # beside the largest term of a LSTD value; a smaller one is mostly noise
_UPSTREAM = 0.4  # likewise, for a term that is far from noise
_ALIGNED = 0.98  # a cosine
_RIDGE = 0.1
_MOST_FOR_LSTD, _MOST_PROJECTIONS = 64, 512  # coordinates
_MOST_NUMBERS = 2_000_000  # in the paths

Features = Callable[[Observation], list[float]]
Example = tuple[Observation, float]  # an observation, and what it paid


def plain_paths(
    engine: Engine, chains: list[SavedSlot], steps: float, features: Features
) -> "Paths | None":
    """Go on with some of the saved chains. None if the observations vary in length."""
    population = Population(engine)
    slots = population.allocate(_CHAINS)
    engine.load(slots.tolist(), chains[:_CHAINS])
    rows: list[list[float]] = []
    ticks = rollout(population, slots, partial(draw_actions, population))
    for _ in islice(ticks, int(steps / _CHAINS)):
        rows += map(features, engine.observations(slots.tolist()))
        if len(rows) * len(rows[-1]) > _MOST_NUMBERS and len(rows) > _RISES * _CHAINS:
            break
    if len(set(map(len, rows))) > 1:
        return None
    table = np.nan_to_num(np.array(rows, np.float64), posinf=0, neginf=0)
    return Paths(table.reshape(len(rows) // _CHAINS, _CHAINS, table.shape[1]))


@dataclass(frozen=True)
class Paths:
    table: np.ndarray  # by step, chain and coordinate

    @property
    def size(self) -> int:
        return self.table.shape[2]

    @cached_property
    def useful(self) -> np.ndarray:
        """The coordinates that are no clocks."""
        changes = np.diff(self.table, axis=0)
        return (changes < 0).any(axis=(0, 1)) | ((changes > 0).sum(axis=(0, 1)) < _RISES)

    @cached_property
    def counts(self) -> np.ndarray:
        """Those of them that hold whole numbers."""
        return self.useful & (self.table % 1 == 0).all(axis=(0, 1))

    @cached_property
    def spreads(self) -> np.ndarray:
        """The standard deviations; 1 for a coordinate that has not moved."""
        return np.where(np.ptp(self.table, axis=(0, 1)), self.table.std(axis=(0, 1)), 1)

    def grid(self, kept: np.ndarray) -> Projection:
        """A cell is the least corner of a box in these coordinates.

        A box is a part of each one's spread once the others are known: less, if its steps are.
        """
        fineness = {1: 4, 2: 2}.get(kept.sum(), 1)
        own, precision = self.spreads.copy(), np.linalg.inv(self._covariance(kept, 1e-3))
        own[kept] /= np.sqrt(precision.diagonal()).clip(1)
        steps = np.median(abs(np.diff(self.table, axis=0)), axis=(0, 1))
        widths = np.clip(2 * steps, own / fineness / 2, own / fineness)
        widths = np.where(self.counts, np.maximum(own // 4, 1), widths)
        widths = 2 ** np.round(np.log2(widths))  # so that no bin is rounded
        functionals = (np.eye(len(kept), len(kept) + 1) / widths[:, None])[kept]
        units = [int(width) if width >= 1 else width for width in widths[kept].tolist()]
        return Projection([np.vstack([np.zeros(len(kept) + 1), functionals])], units)

    def axes(self) -> list[np.ndarray]:
        """The functionals to search along: each coordinate, unless they are many, and their sum."""
        places = (
            np.flatnonzero(self.useful).tolist() if self.useful.sum() <= _MOST_PROJECTIONS else ()
        )
        return [*(np.eye(1, self.size, at)[0] for at in places), 1.0 * self.useful]

    def directions(self, groups: Sequence[Sequence[Example]]) -> list[np.ndarray]:
        """Fisher's linear discriminants, which best tell each group from usual states.

        One serves for all, if the groups lie about equally far along it.
        """
        middles = self._standard(np.array(list(map(self._middle, groups))).reshape(-1, self.size))
        weights = np.linalg.solve(self._covariance(self.useful, _RIDGE), middles.T).T
        reaches = middles @ weights.sum(axis=0)
        if len(groups) > 1 and reaches.min() > reaches.max() / 2:
            weights = weights.sum(axis=0, keepdims=True)
        return [functional for functional in map(self._functional, weights) if functional.any()]

    def _middle(self, examples: Sequence[Example]) -> np.ndarray:
        """Their weights are flattened, since a few of them dwarf the rest."""
        rows = np.array([np.resize(numbers(seen), self.size) for seen, _ in examples])
        weights = np.sqrt([paid for _, paid in examples])
        return np.average(np.nan_to_num(rows, posinf=0, neginf=0), 0, weights)

    def aligned(self, functional: np.ndarray, others: list[np.ndarray]) -> bool:
        """Whether it is nearly one of them, with each coordinate in its standard deviations."""
        functionals = np.array([functional, *others]) * self.spreads
        functionals /= np.linalg.norm(functionals, axis=1, keepdims=True)
        return bool((abs(functionals[1:] @ functionals[0]) >= _ALIGNED).any())

    def projection(self, direction: np.ndarray) -> np.ndarray:
        """The z-score and the bins of a functional's LSTD value, and the functional's own bins."""
        return np.array([*self._scaled(self.lstd_value(direction)), self._scaled(direction)[1]])

    def feeds(self, functional: np.ndarray, direction: np.ndarray) -> bool:
        """Whether the direction's LSTD value, but not itself, leans on all the functional reads."""
        weights, read = abs(self.lstd_value(direction)) * self.spreads, functional != 0
        return bool(
            (weights[read] >= _UPSTREAM * weights.max()).all() and not direction[read].all()
        )

    def lstd_value(self, direction: np.ndarray) -> np.ndarray:
        """The linear functional that best predicts this one's sum over the steps to come.

        For the last queue of a line, it counts the jobs that are on their way there. For a queue's
        length, it is the work that is left.
        """
        if self.useful.sum() > _MOST_FOR_LSTD:
            return direction
        value = self._functional(self._lstd_values @ (direction * self.spreads)[self.useful])
        return value if value.any() else direction

    @cached_property
    def _lstd_values(self) -> np.ndarray:
        """Each standard coordinate's LSTD value, by least-squares temporal-difference learning."""
        table = self._standard(self.table)
        now, then = np.concatenate(table[:-1]), np.concatenate(table[1:])
        errors = now - (1 - _HORIZONS / len(now)) * then
        return np.linalg.lstsq(now.T @ errors, now.T @ now)[0]

    def _covariance(self, kept: np.ndarray, ridge: float) -> np.ndarray:
        """Of these standard coordinates, with `ridge` added to the diagonal."""
        table = np.concatenate(self._standard(self.table))[:, kept[self.useful]]
        return table.T @ table / len(table) + ridge * np.eye(table.shape[1])

    def _standard(self, values: np.ndarray) -> np.ndarray:
        """The useful coordinates, in standard deviations from their means."""
        return ((values - self.table.mean(axis=(0, 1))) / self.spreads)[..., self.useful]

    def _functional(self, weights: np.ndarray) -> np.ndarray:
        """From the weights of standard coordinates to a functional whose largest weight is 1."""
        clear = abs(weights) > _NEGLIGIBLE * abs(weights).max(initial=1e-9)
        functional = np.zeros(self.size)
        functional[self.useful] = weights * clear / self.spreads[self.useful]
        return functional / (abs(functional).max() or 1)

    def _scaled(self, functional: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The functional in standard deviations from its mean, and in bins of about one step."""
        values = self.table[..., functional != 0] @ functional[functional != 0]
        spread, squares = values.std() or 1.0, np.diff(values, axis=0) ** 2
        if self.counts[functional != 0].all():
            spread, width = max(spread, 1.0), max(spread // 4, 1.0)
        else:
            width = min(0.6 * np.sqrt((squares**2).sum() / (squares.sum() or 1)), spread) or 1.0
        return np.append(functional, -values.mean()) / spread, np.append(functional / width, 1e-9)
