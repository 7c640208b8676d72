"""The paper's Fleming-Viot system: one absorption set, and one random particle moved at a time.

Both of its phases yield their transitions in chunks, for a critic or an estimator to read.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fvac.engine.engine import Engine
from fvac.engine.machine import (
    Machine,
    copy,
    draw_action,
    execute,
    order_reset,
    order_step,
    uniform_index,
)
from fvac.errors import FvacError, require_count
from fvac.jit import hot, inline

TRANSITION = np.dtype(
    [
        ("cell", np.int64),  # these three are of the state left
        ("event", np.bool_),
        ("inside", np.bool_),
        ("action", np.int64),
        ("reward", float),
        ("duration", float),
        ("after", np.int64),
        ("entered", np.bool_),  # the absorption set; for a particle, for its first time
        ("weight", float),  # in the Fleming-Viot integral: the survival probability / N
    ],
    align=True,
)
CHAIN = 0  # the slot of the plain chain; the particles follow it, and then the stored exits
ENGINES_POLICY = np.zeros((0, 0))
_CHUNK = 2**18
_LONGEST_MOVE = 2  # steps: one that ends an episode includes the reset
_FEWEST_EXITS = 256  # that there is room for


class _Phase(NamedTuple):
    inside: np.ndarray  # for each cell, whether it is in A; later cells are not
    policy: np.ndarray  # action probabilities by cell, or ENGINES_POLICY
    batch: np.ndarray  # room for one slot's number
    budget: int


class FlemingViot:
    """`particles` (N) particles outside an absorption set (A), and the chain that feeds them.

    The phases end early when the engine's count reaches `budget`. They zero a policy's entries for
    actions that are not allowed.
    """

    def __init__(self, engine: Engine, particles: int, budget: int | None = None) -> None:
        require_count("particles", particles, 2)
        self.engine = engine
        self.particles = particles
        self.budget = sys.maxsize if budget is None else budget
        self.inside = np.zeros(0, bool)
        self.exits = 0  # how many exit states are stored
        self._first_exit = 1 + particles
        self._room = max(4 * particles, _FEWEST_EXITS)
        engine.reserve(self._first_exit + self._room)

    @property
    def spent(self) -> bool:
        return self.engine.steps + _LONGEST_MOVE > self.budget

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
        self, steps: int, policy: np.ndarray = ENGINES_POLICY, *, keep_exits: bool = True
    ) -> Iterator[np.ndarray]:
        """Run the plain chain. A sample of its exits from A, if it has any, replaces the store."""
        machine, phase = self.engine.machine, self._phase(policy)
        room = self._room if keep_exits else 0
        exits = np.zeros(1, np.int64)
        while steps > 0 and not self.spent:
            log = np.zeros(min(steps, _CHUNK), TRANSITION)
            count = _chain(machine, phase, log, self._first_exit, room, exits)
            if exits[0]:
                self.exits = min(int(exits[0]), room)
            steps -= count
            yield log[:count]

    def run_particles(
        self, steps: int, policy: np.ndarray = ENGINES_POLICY, share: float = 1.0
    ) -> Iterator[np.ndarray]:
        """From the stored exits, for `steps` (L) or until `share` (β) were absorbed once."""
        if not self.exits:
            return
        self.engine.copy(self._draw_exits(self.particles), np.arange(1, 1 + self.particles))
        absorbed = np.zeros(self.particles, bool)
        enough = share * self.particles
        while steps > 0 and absorbed.sum() < enough and not self.spent:
            log = np.zeros(min(steps, _CHUNK), TRANSITION)
            count = _particles(self.engine.machine, self._phase(policy), log, absorbed, enough)
            steps -= count
            yield log[:count]

    def _draw_exits(self, count: int) -> np.ndarray:
        return self._first_exit + (self.engine.rng.random(count) * self.exits).astype(np.int64)

    def _phase(self, policy: np.ndarray) -> _Phase:
        return _Phase(self.inside, policy, np.zeros(1, np.int64), self.budget)


def frequent_cells(visits: np.ndarray, threshold: float) -> np.ndarray:
    """The absorption set A: the cells with more than the share `threshold` (α) of the visits."""
    return visits > threshold * visits.sum()


@hot
def _chain(
    machine: Machine, phase: _Phase, log: np.ndarray, first: int, room: int, exits: np.ndarray
) -> int:
    """Line 39. The exits are kept by reservoir sampling, in `room` slots from the `first` on."""
    for count in range(len(log)):
        if machine.steps[0] + _LONGEST_MOVE > phase.budget:
            return count
        transition = log[count]
        inside = _move(machine, phase, CHAIN, log, count)
        transition.entered = inside and not transition.inside
        if transition.inside and not inside and room:
            exits[0] += 1
            place = exits[0] - 1 if exits[0] <= room else uniform_index(machine, exits[0])
            if place < room:
                copy(machine, CHAIN, first + place)
    return len(log)


@hot
def _particles(
    machine: Machine, phase: _Phase, log: np.ndarray, absorbed: np.ndarray, enough: float
) -> int:
    """Lines 19 to 33, without the critic."""
    particles = len(absorbed)  # N
    ever_absorbed = absorbed.sum()  # N_abs
    for count in range(len(log)):
        if ever_absorbed >= enough or machine.steps[0] + _LONGEST_MOVE > phase.budget:
            return count
        chosen = uniform_index(machine, particles)
        log[count].weight = (1 - ever_absorbed / particles) / particles
        if _move(machine, phase, 1 + chosen, log, count):
            if not absorbed[chosen]:
                absorbed[chosen] = log[count].entered = True
                ever_absorbed += 1
            other = (chosen + 1 + uniform_index(machine, particles - 1)) % particles
            copy(machine, 1 + other, 1 + chosen)
    return len(log)


@hot
def _move(machine: Machine, phase: _Phase, slot: int, log: np.ndarray, index: int) -> bool:
    """Step a slot and log it. True if it is now inside A."""
    record, transition = machine.records[slot], log[index]
    transition.cell = record.cell
    transition.event = record.event
    transition.inside = _is_inside(phase, record.cell)
    transition.action = _choose(machine, phase.policy, slot)
    order_step(machine, slot, transition.action)
    phase.batch[0] = slot
    while True:  # `execute` is inlined, so one call serves both the step and any reset
        execute(machine, phase.batch)
        if record.is_reset:
            break
        transition.reward = record.reward
        transition.duration = record.duration
        if not (record.terminated or record.truncated):
            break
        order_reset(machine, slot)
    transition.after = record.cell
    _require_row(phase.policy, record.cell)
    return _is_inside(phase, record.cell)


@inline
def _is_inside(phase: _Phase, cell: int) -> bool:
    return 0 <= cell < len(phase.inside) and phase.inside[cell]


@inline
def _choose(machine: Machine, policy: np.ndarray, slot: int) -> int:
    if not len(policy):
        return draw_action(machine, machine.action_probabilities, slot)
    cell = machine.records[slot].cell
    _require_row(policy, cell)
    total = 0.0
    for action in range(policy.shape[1]):
        allowed = machine.action_probabilities[slot, action] > 0
        policy[cell, action] = max(policy[cell, action], 1e-300) if allowed else 0.0
        total += policy[cell, action]
    for action in range(policy.shape[1]):
        policy[cell, action] /= total
    return draw_action(machine, policy, cell)


@inline
def _require_row(policy: np.ndarray, cell: int) -> None:
    if 0 < len(policy) <= cell:
        raise FvacError("The simulator has more observations than its `states` says.")
