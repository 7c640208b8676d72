"""Fleming-Viot with a growing absorption set, and an archive with a state for each cell.

An *allocation* says how many steps are still wanted from each cell, by action. The absorption set
is the cells that want none, so it grows as the particles work. A particle that enters it is
absorbed, and is reactivated at the stored state of a cell outside, drawn by the steps it wants.
"""

import math
from typing import NamedTuple

import numpy as np

from fvac.arrays import grown
from fvac.empirical.counts import END, TransitionCounts, add, new_counts, room
from fvac.engine.engine import Engine
from fvac.engine.machine import order_reset, order_step, uniform_index
from fvac.jit import hot, inline
from fvac.learning.tabular.discovery import Discovery, no_discovery, note_step
from fvac.markov.objective import Objective
from fvac.models.simulator import Simulator
from fvac.particles.archive import EMPTY, USED, Archive, restore, store
from fvac.particles.population import Particles, Population, move

_CHUNK = 20_000  # steps between two chances for Ctrl-C
_MOST_LOTS = 50_000  # beyond that, sorting out the stale ones would cost as much as the steps
_STEPS_A_LOT = 64  # in such a batch
_FEWEST_CELLS = 64
_NONE = -1  # no action, or no cell
_START = -2  # in place of a cell: the particle is to be reset

_PROGRESS = np.dtype(
    [
        ("steps", np.int64),  # those left
        ("lots", np.int64),  # those left
        ("frontier", np.int64),  # the cells before this one have tried every action
        ("cell", np.int64),  # the particle's, or _NONE once its episode has ended
        ("cells", np.int64),  # known
        ("particles", np.int64),  # started
    ]
)


class _Batch(NamedTuple):
    """What the driver works through."""

    allocation: np.ndarray  # (cells, actions)
    lots: np.ndarray  # to draw reactivations from: a cell for each step wanted, or _START
    reusing_lots: bool  # whether a cell's lots are few, and so are kept while it wants steps
    exploring: bool  # whether each untried action is wanted too, and first
    refreshing: bool  # whether stored states may hide something, and so must be replaced
    log_discount: float  # NaN if there is no discount
    slot: np.ndarray  # one item: the particle's
    places: np.ndarray  # the archive's
    progress: np.ndarray  # one item of _PROGRESS


class Sampler:
    """Particles move one after another, which spares a Python simulator most of its restores.

    Under a discount, a step's time is counted as the share of the future that it takes away.
    """

    def __init__(self, engine: Engine, objective: Objective) -> None:
        problem = engine.problem
        self.engine = engine
        self.population = Population(engine)
        self._slot = self.population.allocate(1)
        self.archive = Archive(self.population)
        self.counts = new_counts(1000)
        self.discovery = no_discovery(engine.actions)
        self.cells_hide_state = not problem.fully_observed or engine.cells.partition is not None
        self.has_fixed_start = isinstance(problem, Simulator) and not callable(problem.start)
        self._log_discount = objective.log_discount if objective.is_discounted else math.nan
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
        return self.discovery.visits[: self.cells]

    @property
    def starts(self) -> np.ndarray:
        return self.discovery.starts[: self.cells]

    @property
    def available(self) -> np.ndarray:
        """The actions that each cell's stored state allows. A cell without one has none."""
        places = self.archive.places[: self.cells]
        allowed = self.engine.action_probabilities.take(places["slot"], axis=0) > 0
        return allowed & (places["status"] != EMPTY)[:, None]

    @property
    def is_stochastic(self) -> bool:
        """Whether any pair has had two outcomes."""
        return bool(self.counts.size[0] > np.count_nonzero(self.visits))

    @property
    def may_freeze_noise(self) -> bool:
        """Whether some randomness has been seen that a stored state could have fixed."""
        if not self.cells_hide_state:
            return False
        return self.is_stochastic or bool(self.counts.used["reward_reward"].any())

    def run(
        self, steps: int, allocation: np.ndarray, *, resets: int = 0, exploring: bool = False
    ) -> int:
        """Move particles until the allocation is met or `steps` are taken; give the steps taken.

        The allocation is used up, and may lack the rows of the newest cells.
        """
        refreshing = self.may_freeze_noise if exploring else self.cells_hide_state
        wanted = allocation.sum(axis=1)
        reusing_lots = not refreshing and bool(wanted.sum() > _MOST_LOTS)  # resets then come early
        if reusing_lots:
            wanted = -(-wanted // _STEPS_A_LOT)
        owners = np.arange(-1, len(allocation), dtype=np.int32)
        owners[0] = _START
        lots = owners.repeat(np.append(resets, wanted))
        progress = self._progress[0]
        progress["steps"], progress["lots"], progress["cell"] = steps, len(lots), _NONE
        finished = False
        while not finished:
            if len(allocation) < len(self.archive):
                allocation = grown(allocation, len(self.archive) - len(allocation))
            batch = _Batch(
                allocation=allocation,
                lots=lots,
                reusing_lots=reusing_lots,
                exploring=exploring,
                refreshing=refreshing,
                log_discount=self._log_discount,
                slot=self._slot,
                places=self.archive.places,
                progress=self._progress,
            )
            finished = _drive(self.population.particles, self.counts, self.discovery, batch)
            self._make_room()
        return steps - int(progress["steps"])

    def _make_room(self) -> None:
        """For one more cell, and one more outcome."""
        self._progress["cells"] = self.cells
        self.counts = self.counts.with_room(1)
        if self.cells >= len(self.archive):
            more = max(2 * self.cells, _FEWEST_CELLS) - len(self.archive)
            self.archive.grow(more)
            self.discovery = self.discovery.with_more_rows(more)


@hot
def _drive(
    particles: Particles, counts: TransitionCounts, discovery: Discovery, batch: _Batch
) -> bool:
    """Work through the batch. False if it is to go on, once there is room for a step."""
    machine, progress, slot = particles.machine, batch.progress[0], batch.slot[0]
    record = machine.records[slot]
    for _ in range(min(progress.steps, _CHUNK)):
        if progress.cells == len(batch.places) or not room(counts):
            return False
        cell = progress.cell
        action = _NONE if cell == _NONE else _wanted_action(particles, discovery, batch, cell, slot)
        if action == _NONE:
            cell, action = _reactivate(particles, discovery, batch)
            if cell == _NONE:
                return True
            progress.particles += 1
        if cell == _START:
            order_reset(machine, slot)
        else:
            order_step(machine, slot, action)
        move(particles, batch.slot)
        progress.steps -= 1
        new_cell = _arrive(particles, batch)
        if cell == _START:
            discovery.starts[record.cell] += record.likelihood_ratio
        else:
            batch.allocation[cell, action] -= 1
            target = END if record.terminated else record.cell
            time = record.duration
            if not math.isnan(batch.log_discount):
                time = -math.expm1(batch.log_discount * time)
            known = counts.size[0]
            add(counts, cell, action, target, record.likelihood_ratio, record.reward, time)
            note_step(discovery, cell, action, target, counts.size[0] > known, new_cell)
    return not progress.steps


@inline
def _wanted_action(
    particles: Particles, discovery: Discovery, batch: _Batch, cell: int, slot: int
) -> int:
    """The most wanted action that the slot allows, with ties at random; _NONE if it is absorbed."""
    actions = batch.allocation.shape[1]
    chosen, most = _NONE, 0
    action = uniform_index(particles.machine, actions)
    for _ in range(actions):
        action = action + 1 if action + 1 < actions else 0
        wanted = batch.allocation[cell, action]
        if batch.exploring and discovery.visits[cell, action] == 0:
            wanted += 1
        if wanted > most and particles.machine.action_probabilities[slot, action] > 0:
            chosen, most = action, wanted
    return chosen


@inline
def _reactivate(particles: Particles, discovery: Discovery, batch: _Batch) -> tuple[int, int]:
    """Put the particle outside the absorption set, and give its cell and action.

    The cell is _START for a reset, and _NONE if the absorption set is everything.
    """
    progress = batch.progress[0]
    while True:
        at_frontier = batch.exploring and progress.frontier < progress.cells
        if at_frontier:
            cell = progress.frontier
        elif progress.lots:
            cell = _draw_lot(particles, batch)
        else:
            return _NONE, _NONE
        if cell == _START:
            return _START, _NONE
        if batch.places[cell].status != EMPTY:
            action = _wanted_action(particles, discovery, batch, cell, batch.places[cell].slot)
            if action != _NONE:
                restore(particles, batch.places, cell, batch.slot[0])
                if batch.reusing_lots and not at_frontier:
                    progress.lots += 1
                return cell, action
        if at_frontier:
            progress.frontier += 1


@inline
def _draw_lot(particles: Particles, batch: _Batch) -> int:
    """It moves to just past those that are left, from where it can be put back."""
    lots, progress = batch.lots, batch.progress[0]
    drawn = uniform_index(particles.machine, progress.lots)
    progress.lots -= 1
    lots[drawn], lots[progress.lots] = lots[progress.lots], lots[drawn]
    return lots[progress.lots]


@inline
def _arrive(particles: Particles, batch: _Batch) -> bool:
    """Store the particle's state if its cell wants one, and say whether that is the first."""
    progress, slot = batch.progress[0], batch.slot[0]
    record = particles.machine.records[slot]
    cell = record.cell
    progress.cells = max(progress.cells, cell + 1)
    if record.terminated or record.truncated:
        progress.cell = _NONE
        return False
    progress.cell = cell
    status = batch.places[cell].status
    if status == EMPTY:
        progress.frontier = min(progress.frontier, cell)
    if status == EMPTY or (status == USED and batch.refreshing):
        store(particles, batch.places, slot, cell)
    return status == EMPTY
