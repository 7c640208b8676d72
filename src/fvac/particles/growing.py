"""Fleming-Viot with a growing absorption set, and a stored state in each cell.

Each cell has a *need*: the steps that are still wanted from it, by action. The absorption set is
the cells that need none, so it grows as particles meet the needs. A particle that enters it is
absorbed, and is reactivated at the stored state of a cell outside it, drawn by need.
"""

import math
from typing import NamedTuple

import numpy as np

from fvac.arrays import grown
from fvac.engine.engine import Engine
from fvac.engine.machine import Machine, advance, copy, uniform_index
from fvac.jit import hot, inline
from fvac.models.problem import RESET
from fvac.models.simulator import Simulator
from fvac.particles.experience import END, Experience, no_experience, record

MOVING = 0  # the slot of the particle that is moving; cell c keeps its stored state in slot c + 1
CHUNK = 20_000  # steps between two chances for Ctrl-C
MOST_TICKETS = 50_000  # beyond that, sorting out the stale ones would cost as much as the steps
STEPS_A_TICKET = 64  # in such a round
EMPTY, FRESH, USED = range(3)  # a cell's store; a used one gives way to the next arrival
_PROGRESS = np.dtype(
    [(name, np.int64) for name in ("steps", "tickets", "frontier", "cell", "cells", "particles")]
)


class Round(NamedTuple):
    """What the driver works through."""

    needs: np.ndarray  # (cells, actions)
    tickets: np.ndarray  # a cell for each step needed, or RESET; they are drawn at random
    lasting: bool  # whether a cell's tickets are few, and so are kept for as long as it has needs
    stores: np.ndarray  # (cells,): EMPTY, FRESH or USED
    progress: np.ndarray  # one item of _PROGRESS
    batch: np.ndarray  # MOVING alone
    exploring: bool  # whether each untried action is needed too, and first
    refreshing: bool  # whether stored states may hide something, and so must be replaced
    log_discount: float  # NaN if there is no discount


class GrowingSet:
    """Particles move one after another, which spares a Python simulator most of its restores.

    With a `discount`, a step's time is recorded as the share of the future that it takes away.
    """

    def __init__(self, engine: Engine, discount: float | None = None) -> None:
        self.engine = engine
        self.experience = no_experience(engine.actions)
        problem = engine.problem
        self.partial = not problem.fully_observed or engine.cells.partition is not None
        self.one_start = isinstance(problem, Simulator) and not callable(problem.start)
        self._log_discount = math.nan if discount is None else math.log(discount or 1e-300)
        self._stores = np.zeros(0, np.int8)
        self._progress = np.zeros(1, _PROGRESS)
        self._make_room()

    @property
    def cells(self) -> int:
        return len(self.engine.cells)

    @property
    def started(self) -> int:
        """The particles so far: one for each reset and each reactivation."""
        return int(self._progress["particles"][0])

    @property
    def visits(self) -> np.ndarray:
        return self.experience.visits[: self.cells]

    @property
    def available(self) -> np.ndarray:
        """The actions that each cell's stored state allows. A cell without one has none."""
        cells = self.cells
        return (self.engine.choices[1 : cells + 1] > 0) & (self._stores[:cells, None] != EMPTY)

    @property
    def branching(self) -> bool:
        """Whether any pair has had two outcomes."""
        return bool(self.experience.size[0] - 1 > np.count_nonzero(self.visits))

    @property
    def may_hide(self) -> bool:
        """Whether some randomness has been seen that a stored state could have frozen."""
        noisy = self.experience.outcomes["reward_spread"].any()
        return self.partial and (self.branching or bool(noisy))

    def run(self, steps: int, needs: np.ndarray, resets: int = 0, exploring: bool = False) -> int:
        """Move particles until all needs are met or `steps` are taken; give the steps taken.

        `needs` is used up, and may lack the rows of the newest cells.
        """
        refreshing, counts = self.may_hide if exploring else self.partial, needs.sum(axis=1)
        lasting = not refreshing and bool(counts.sum() > MOST_TICKETS)  # resets then come early
        counts = np.append(resets, -(-counts // STEPS_A_TICKET) if lasting else counts)
        tickets = np.arange(RESET, len(needs), dtype=np.int32).repeat(counts)
        progress = self._progress[0]
        progress["steps"], progress["tickets"], progress["cell"] = steps, len(tickets), END
        batch, finished = np.full(1, MOVING), False
        options = exploring, refreshing, self._log_discount
        while not finished:
            if len(needs) < len(self._stores):
                needs = grown(needs, len(self._stores) - len(needs))
            work = Round(needs, tickets, lasting, self._stores, self._progress, batch, *options)
            finished = _move(self.engine.machine, self.experience, work)
            self._make_room()
        return steps - int(progress["steps"])

    def _make_room(self) -> None:
        self._progress["cells"] = self.cells
        self.experience = self.experience.with_room(self.cells)
        if more := len(self.experience.starts) - len(self._stores):
            self._stores = grown(self._stores, more)
            self.engine.reserve(len(self._stores) + 1)


@hot
def _move(machine: Machine, seen: Experience, work: Round) -> bool:
    """Work through the round. False if it is to go on, once there is room for a step."""
    progress, particle = work.progress[0], machine.slots[MOVING]
    for _ in range(min(progress.steps, CHUNK)):
        if progress.cells == len(work.stores) or seen.size[0] == len(seen.outcomes):
            return False
        cell = progress.cell
        action = RESET if cell == END else _needed_action(machine, seen, work, cell, MOVING)
        if action == RESET:
            found, cell, action = _reactivate(machine, seen, work)
            if not found:
                return True
            progress.particles += 1
        particle.action = action
        advance(machine, work.batch)
        progress.steps -= 1
        novel = _arrive(machine, work)
        if action == RESET:
            seen.starts[particle.cell] += not particle.terminated
        else:
            work.needs[cell, action] -= 1
            time = particle.duration
            time = time if math.isnan(work.log_discount) else -math.expm1(work.log_discount * time)
            target = END if particle.terminated else particle.cell
            record(seen, cell, action, target, particle.reward, time, novel)
    return not progress.steps


@inline
def _needed_action(machine: Machine, seen: Experience, work: Round, cell: int, slot: int) -> int:
    """The most needed action that the slot allows, or RESET in the absorption set."""
    actions = work.needs.shape[1]
    chosen, most, action = RESET, 0, uniform_index(machine, actions)
    for _ in range(actions):
        action = action + 1 if action + 1 < actions else 0
        need = work.needs[cell, action] + (work.exploring and seen.visits[cell, action] == 0)
        if need > most and machine.choices[slot, action] > 0:
            chosen, most = action, need
    return chosen


@inline
def _reactivate(machine: Machine, seen: Experience, work: Round) -> tuple[bool, int, int]:
    """Put the particle outside the absorption set: whether it could be, its cell and action."""
    progress = work.progress[0]
    while True:
        at_frontier = work.exploring and progress.frontier < progress.cells
        if at_frontier:
            cell = progress.frontier
        elif progress.tickets:
            drawn = uniform_index(machine, progress.tickets)
            progress.tickets -= 1
            cell, work.tickets[drawn] = work.tickets[drawn], work.tickets[progress.tickets]
            work.tickets[progress.tickets] = cell
        else:
            return False, END, RESET
        if cell == RESET:
            return True, END, RESET
        if work.stores[cell] != EMPTY:
            action = _needed_action(machine, seen, work, cell, cell + 1)
            if action != RESET:
                copy(machine, cell + 1, MOVING)
                work.stores[cell] = USED
                progress.tickets += work.lasting and not at_frontier
                return True, cell, action
        progress.frontier += at_frontier


@inline
def _arrive(machine: Machine, work: Round) -> bool:
    """Store the particle's state if its cell wants one, and say whether that is the first."""
    progress, particle = work.progress[0], machine.slots[MOVING]
    cell = particle.cell
    progress.cells = max(progress.cells, cell + 1)
    progress.cell = END if particle.terminated or particle.truncated else cell
    novel = work.stores[cell] == EMPTY
    if progress.cell == END or not (novel or (work.refreshing and work.stores[cell] == USED)):
        return False
    if novel:
        progress.frontier = min(progress.frontier, cell)
    copy(machine, MOVING, cell + 1)
    work.stores[cell] = FRESH
    return novel
