"""Coarser cells, for observations that are too many to learn about one by one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fvac.particles.engine import Engine
from fvac.simulators.cells import leaves
from fvac.simulators.contract import RESET

_FEW = 3  # the most real coordinates that a grid takes in beside whole ones


def numbers(observation: Any) -> list[float]:
    if type(observation) is float:
        return [observation]
    if type(observation) is tuple and {int, float}.issuperset(map(type, observation)):
        return list(observation)
    return [leaf for leaf in leaves(observation) if isinstance(leaf, int | float)]


def has_fractions(observation: Any) -> bool:
    return any(number % 1 > 0 for number in numbers(observation))


@dataclass(frozen=True)
class Bins:
    """Some of an observation's coordinates, each on a grid."""

    widths: dict[int, float]

    def __call__(self, observation: Any) -> tuple[float, ...]:
        values = numbers(observation)
        return tuple([_bin(value, self.widths.get(at, 0)) for at, value in enumerate(values)])


@dataclass(frozen=True)
class Extreme:
    """Which coordinate is furthest from what is usual, and its bin. Their sum counts as one."""

    scales: list[tuple[int, float, float, float]]  # index (-1: the sum), mean, spread, width

    def __call__(self, observation: Any) -> tuple[int, float]:
        values, furthest, cell = numbers(observation), -1.0, (0, 0.0)
        values.append(sum(values[at] for at, *_ in self.scales if 0 <= at < len(values)))
        for at, mean, spread, width in self.scales:
            if at < len(values) and furthest < (distance := abs(values[at] - mean) / spread):
                furthest, cell = distance, (at, _bin(values[at], width))
        return cell


def length(observation: Any) -> int:
    """The cell of an observation that varies in length, such as a list of waiting jobs."""
    return sum(1 for _ in leaves(observation))


def plain_sample(engine: Engine, steps: int) -> list[Any]:
    """The observations of one plain chain."""
    engine.reserve(1)
    sample, ended = [], True
    for _ in range(steps):
        action = RESET if ended else engine.rng.choice(engine.actions, p=engine.choices[0])
        record = engine.advance([0], action)[0]
        ended = record["terminated"] or record["truncated"]
        sample += engine.observations([0])
    return sample


def candidates(sample: list[Any]) -> list[Callable[[Any], Any]]:
    """Cell functions for observations like those of this path, from fine to coarse."""
    rows = list(map(numbers, sample))
    if len(set(map(len, rows))) > 1:
        return [length]
    table = np.nan_to_num(np.array(rows, float), posinf=0, neginf=0)
    changes = np.diff(table, axis=0)
    clocks = (changes >= 0).all(axis=0) & ((changes > 0).sum(axis=0) >= 20)
    whole = (table % 1 == 0).all(axis=0)
    counts = whole & ~clocks
    kept = counts if counts.any() and (~whole & ~clocks).sum() > _FEW else ~clocks
    indices = np.flatnonzero(kept).tolist()
    found: list[Callable[[Any], Any]] = []
    if not counts.all():
        fineness = {1: 4, 2: 2}.get(len(indices), 1)  # bins to a standard deviation
        widths = {at: _scale(table[:, at])[2] / (1 if whole[at] else fineness) for at in indices}
        found.append(Bins(widths))
    if len(indices) > 1:
        scales = [(at, *_scale(table[:, at])) for at in indices]
        found.append(Extreme([*scales, (-1, *_scale(table[:, kept].sum(axis=1)))]))
    return found


def _scale(column: np.ndarray) -> tuple[float, float, float]:
    """The mean, the spread, and the width of a bin."""
    mean, spread = float(column.mean()), float(column.std())
    if (column % 1 == 0).all():
        return mean, max(spread, 1.0), max(spread // 4, 1.0)
    return mean, spread or 1.0, spread or 1.0


def _bin(value: float, width: float) -> float:
    """A width of 0 leaves the coordinate out."""
    return int(value // width) if width and math.isfinite(value) else 0
