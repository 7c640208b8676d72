"""The paper's Fleming-Viot system: one absorption set, and one random particle moved at a time.

Both of its phases yield their transitions in chunks, for a critic or an estimator to read.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fvac.engine.engine import Engine
from fvac.engine.machine import Machine, advance, copy, draw, uniform_index
from fvac.errors import FvacError, require_count
from fvac.jit import hot, inline
from fvac.models.problem import RESET

TRANSITION = np.dtype(
    [
        ("cell", np.int64),  # the cell, event flags and membership are those of the state left
        ("event", np.uint8),
        ("inside", np.bool_),
        ("action", np.int64),
        ("reward", float),
        ("duration", float),
        ("tally", float),
        ("after", np.int64),
        ("entered", np.bool_),  # the absorption set; for a particle, for its first time
        ("weight", float),  # in the Fleming-Viot integral: the survival probability / N
    ],
    align=True,
)
CHAIN = 0  # the slot of the plain chain; the particles follow it, and then the stored exits
NO_TABLE = np.zeros((0, 0))
_CHUNK = 2**18


class _Phase(NamedTuple):
    inside: np.ndarray  # for each cell, whether it is in A; later cells are not
    table: np.ndarray  # the policy's probabilities by cell, or NO_TABLE for the engine's policy
    batch: np.ndarray  # room for one slot's number
    budget: int


class OneSet:
    """`particles` (N) particles outside an absorption set (A), and the chain that feeds them.

    A step that ends an episode includes the reset. The phases end early when the engine's count
    reaches `budget`. They zero a policy table's entries for actions that are not allowed.
    """

    def __init__(self, engine: Engine, particles: int, budget: int | None = None) -> None:
        require_count("particles", particles, 2)
        self.engine, self.particles = engine, particles
        self.budget = np.iinfo(np.int64).max if budget is None else budget
        self.inside = np.zeros(0, bool)
        self.exits = 0  # how many exit states are stored
        self._first_exit, self._room = 1 + particles, max(4 * particles, 256)
        engine.reserve(self._first_exit + self._room)

    @property
    def spent(self) -> bool:
        return self.engine.steps + 2 > self.budget

    def restart(self) -> None:
        """Put the chain at the problem's start."""
        if self.engine.steps < self.budget:
            self.engine.reset([CHAIN])

    def restart_at_exit(self) -> None:
        """Put the chain at a stored exit state, or at the start if there is none."""
        if self.exits:
            self.engine.copy(self._draw_exits(1), [CHAIN])
        else:
            self.restart()

    def run_chain(
        self, steps: int, table: np.ndarray = NO_TABLE, keep_exits: bool = True
    ) -> Iterator[np.ndarray]:
        """Run the plain chain. A sample of its exits from A, if it has any, replaces the store."""
        seen, room = np.zeros(1, np.int64), self._room if keep_exits else 0
        while steps > 0 and not self.spent:
            log = np.zeros(min(steps, _CHUNK), TRANSITION)
            count = _chain(
                self.engine.machine, self._phase(table), log, self._first_exit, room, seen
            )
            self.exits = min(int(seen[0]), room) or self.exits
            steps -= count
            yield log[:count]

    def run_particles(
        self, steps: int, table: np.ndarray = NO_TABLE, share: float = 1.0
    ) -> Iterator[np.ndarray]:
        """From the stored exits, for `steps` (L) or until `share` (β) were absorbed once."""
        if not self.exits:
            return
        self.engine.copy(self._draw_exits(self.particles), np.arange(1, 1 + self.particles))
        absorbed, enough = np.zeros(self.particles, bool), share * self.particles
        while steps > 0 and absorbed.sum() < enough and not self.spent:
            log = np.zeros(min(steps, _CHUNK), TRANSITION)
            count = _particles(self.engine.machine, self._phase(table), log, absorbed, enough)
            steps -= count
            yield log[:count]

    def _draw_exits(self, count: int) -> np.ndarray:
        return self._first_exit + (self.engine.rng.random(count) * self.exits).astype(np.int64)

    def _phase(self, table: np.ndarray) -> _Phase:
        return _Phase(self.inside, table, np.zeros(1, np.int64), self.budget)


def frequent_cells(visits: np.ndarray, threshold: float) -> np.ndarray:
    """The absorption set A: the cells with more than the share `threshold` (α) of the visits."""
    return visits > threshold * visits.sum()


class Renewal:
    """Equation (3): a quantity's mean per step is its mean inside A + its integral / cycle time."""

    def __init__(self) -> None:
        self.steps, self.time, self.inside, self.outside, self.integral = 0, 0.0, 0.0, 0.0, 0.0
        self.entries, self.first_entry, self.last_entry = 0, 0, 0
        self.has_particles = False

    def add_chain(self, log: np.ndarray, values: np.ndarray) -> None:
        entries = self.steps + np.flatnonzero(log["entered"])
        if len(entries):
            self.first_entry = self.first_entry if self.entries else entries[0]
            self.last_entry, self.entries = entries[-1], self.entries + len(entries)
        self.steps += len(log)
        self.time += log["duration"].sum()
        self.inside += values[log["inside"]].sum()
        self.outside += values[~log["inside"]].sum()

    def add_particles(self, log: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Add to the Fleming-Viot integral, and give the estimate after each transition."""
        integrals = self.integral + np.cumsum(log["weight"] * values)
        self.integral, self.has_particles = integrals[-1], True
        return self._per_time(self.inside + integrals * self.steps / self.cycle)

    @property
    def cycle(self) -> float:
        """E(T_A): the mean steps between entries to A, or all the steps if no cycle was seen."""
        cycles = self.entries - 1
        return (self.last_entry - self.first_entry) / cycles if cycles > 0 else self.steps

    @property
    def rate(self) -> float:
        """The estimate per unit of time. Without particles, it is the plain chain's."""
        outside = self.integral * self.steps / self.cycle if self.has_particles else self.outside
        return float(self._per_time(np.array(self.inside + outside)))

    def _per_time(self, total: np.ndarray) -> np.ndarray:
        return total / (self.time or np.inf)


@hot
def _chain(
    machine: Machine, phase: _Phase, log: np.ndarray, first: int, room: int, seen: np.ndarray
) -> int:
    for count in range(len(log)):
        if machine.steps[0] + 2 > phase.budget:
            return count
        entry = log[count]
        inside = _move(machine, phase, CHAIN, log, count)
        entry.entered = inside and not entry.inside
        if entry.inside and not inside and room:  # reservoir sampling
            seen[0] += 1
            place = seen[0] - 1 if seen[0] <= room else uniform_index(machine, seen[0])
            if place < room:
                copy(machine, CHAIN, first + place)
    return len(log)


@hot
def _particles(
    machine: Machine, phase: _Phase, log: np.ndarray, absorbed: np.ndarray, enough: float
) -> int:
    """Lines 19 to 33 of Algorithm 1, without the critic."""
    particles, fallen = len(absorbed), absorbed.sum()
    for count in range(len(log)):
        if fallen >= enough or machine.steps[0] + 2 > phase.budget:
            return count
        chosen = uniform_index(machine, particles)
        log[count].weight = (1 - fallen / particles) / particles
        if _move(machine, phase, 1 + chosen, log, count):
            log[count].entered = not absorbed[chosen]
            fallen += not absorbed[chosen]
            absorbed[chosen] = True
            other = (chosen + 1 + uniform_index(machine, particles - 1)) % particles
            copy(machine, 1 + other, 1 + chosen)
    return len(log)


@hot
def _move(machine: Machine, phase: _Phase, slot: int, log: np.ndarray, index: int) -> bool:
    """Step a slot and log it. True if it is now inside A."""
    record, entry = machine.slots[slot], log[index]
    entry.cell, entry.event, entry.inside = record.cell, record.event, _holds(phase, record.cell)
    record.action = entry.action = _choose(machine, phase.table, slot)
    phase.batch[0] = slot
    while True:
        advance(machine, phase.batch)
        if record.action == RESET:
            break
        entry.reward, entry.duration, entry.tally = record.reward, record.duration, record.tally
        if not (record.terminated or record.truncated):
            break
        record.action = RESET
    entry.after = record.cell
    _check_cell(phase.table, record.cell)
    return _holds(phase, record.cell)


@inline
def _check_cell(table: np.ndarray, cell: int) -> None:
    if 0 < len(table) <= cell:
        raise FvacError("The simulator has more observations than its `states` says.")


@inline
def _holds(phase: _Phase, cell: int) -> bool:
    return 0 <= cell < len(phase.inside) and phase.inside[cell]


@inline
def _choose(machine: Machine, table: np.ndarray, slot: int) -> int:
    if not len(table):
        return draw(machine, machine.choices, slot)
    cell, total = machine.slots[slot].cell, 0.0
    _check_cell(table, cell)
    for action in range(table.shape[1]):
        allowed = machine.choices[slot, action] > 0
        table[cell, action] = max(table[cell, action], 1e-300) if allowed else 0.0
        total += table[cell, action]
    for action in range(table.shape[1]):
        table[cell, action] /= total
    return draw(machine, table, cell)
