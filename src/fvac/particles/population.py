"""Weighted particles, each in a slot of an engine, and each with its ancestry.

Σ weight · f(state) over the particles estimates the mean of f under the model's own law. A step
multiplies a particle's weight by its likelihood ratio, and resampling keeps the sum's mean.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fvac.arrays import Indices, grown
from fvac.engine.engine import Engine
from fvac.engine.machine import Machine, copy, execute
from fvac.jit import hot, inline

NO_PARENT = -1

PARTICLE = [
    ("weight", float),
    ("parent", np.int64),  # the number of the step that led here; clones share it
    ("depth", np.int64),  # the steps since a reset
]


class Particles(NamedTuple):
    """A population as compiled drivers see it."""

    machine: Machine
    table: np.ndarray  # by slot
    transitions: np.ndarray  # one item: the steps so far, which are numbered from 0; no resets


class Population:
    """It hands out the engine's slots from 0 on. A method may give its particles more `fields`."""

    def __init__(self, engine: Engine, fields: Sequence[tuple[str, type]] = ()) -> None:
        self.engine = engine
        self.table = np.zeros(0, np.dtype([*PARTICLE, *fields], align=True))
        self.transitions = np.zeros(1, np.int64)

    @property
    def particles(self) -> Particles:
        """For a compiled driver, until more slots are allocated."""
        return Particles(self.engine.machine, self.table, self.transitions)

    @property
    def weights(self) -> np.ndarray:
        return self.table["weight"]

    @property
    def parents(self) -> np.ndarray:
        return self.table["parent"]

    @property
    def depths(self) -> np.ndarray:
        return self.table["depth"]

    def allocate(self, count: int) -> np.ndarray:
        """New slots, for particles of weight 1."""
        first = len(self.table)
        self.engine.reserve(first + count)
        self.table = grown(self.table, count)
        self.weights[first:] = 1
        self.parents[first:] = NO_PARENT
        return np.arange(first, first + count)

    def reset(self, slots: np.ndarray) -> np.ndarray:
        """Begin an episode in each slot, and give their records."""
        records = self.engine.reset(slots)
        _descend_all(self.table, self.transitions, self.engine.records, slots)
        return records

    def advance(self, slots: np.ndarray, actions: Indices) -> np.ndarray:
        """Step each slot once, and give their records."""
        records = self.engine.advance(slots, actions)
        _descend_all(self.table, self.transitions, self.engine.records, slots)
        return records

    def clone(self, sources: Indices, targets: Indices) -> None:
        """Make each target a copy of its source. No slot may be among both."""
        self.engine.copy(sources, targets)
        self.table[targets] = self.table.take(sources)


@inline
def move(particles: Particles, batch: np.ndarray) -> None:
    """Carry out these slots' orders: each a step or a reset."""
    execute(particles.machine, batch)
    _descend(particles.table, particles.transitions, particles.machine.records, batch)


@inline
def clone(particles: Particles, source: int, target: int) -> None:
    copy(particles.machine, source, target)
    particles.table[target] = particles.table[source]


@inline
def _descend(
    table: np.ndarray, transitions: np.ndarray, records: np.ndarray, batch: np.ndarray
) -> None:
    number = transitions[0]
    for slot in batch:
        particle, record = table[np.uint64(slot)], records[np.uint64(slot)]
        particle.weight *= record.likelihood_ratio
        if record.is_reset:
            particle.parent = NO_PARENT
            particle.depth = 0
        else:
            particle.parent = number
            particle.depth += 1
            number += 1
    transitions[0] = number


@hot
def _descend_all(
    table: np.ndarray, transitions: np.ndarray, records: np.ndarray, batch: np.ndarray
) -> None:
    _descend(table, transitions, records, batch)
