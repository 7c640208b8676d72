"""What is known of each state, and one trial step from it.

A step is a function of a *point*: the uniform number that selects the action, then those behind
its draws. Each coordinate is a signed tail probability, as in a script.
"""

from typing import NamedTuple

import numpy as np

from fvac.arrays import grown
from fvac.draws import FLOOR, floored, uniform_of
from fvac.empirical.counts import TransitionCounts, add, new_counts
from fvac.engine.machine import Machine, order_reset, order_script, order_step
from fvac.engine.record import MAX_DRAWS
from fvac.estimation.nodes import FIRST_CELL, RESTART
from fvac.jit import inline, routine
from fvac.models.quantities import Amount, Quantity, amount
from fvac.particles.archive import EMPTY, Archive, restore, store
from fvac.particles.population import Particles, move

AXES = 1 + MAX_DRAWS  # of a point
REPLICATES = 6  # independent samples of each state, whose spread gives the error
PROBED = REPLICATES  # in place of a replicate: what probes found
MAX_OUTCOMES = 512  # of one state
SURPRISES = 8

STATE = np.dtype(
    [
        ("flux", float),  # how often it is visited
        (
            "unexplored",
            float,
        ),  # the probability of the steps from it that probes have not seen into
        ("blur", float),  # and of those that lie within rounding of a change of outcome
        ("resolution", float),  # of its last probing; infinite before the first
        ("depth", np.int64),  # the steps from the start by which it was first reached
        ("generation", np.int64),  # the number of its probings; only the last one's counts stand
        ("axes", np.int64),  # that its steps use
        ("first_box", np.int64),
        ("boxes", np.int64),
        ("cycle", np.int64),  # the trials in which each box gets its share
        ("cycles", np.int64),  # that each replicate has made
        ("is_random", np.bool_),
        ("is_tiled", np.bool_),  # whether its boxes fill the cube, each with one outcome
        ("surprised", np.bool_),  # whether it has added one of the surprises
    ],
    align=True,
)
BOX = np.dtype(
    [(name, np.int64) for name in ("first_side", "sides", "trials", "target")] + [("mass", float)]
)
# Where a box ends along one axis: in u or, if `mirrored`, in 1 − u.
SIDE = np.dtype(
    [("axis", np.int64), ("low", float), ("high", float), ("mirrored", bool), ("soft", bool)],
    align=True,
)
PROGRESS = np.dtype(
    [
        ("limit", np.int64),  # the engine's steps at which trials stop
        ("nodes", np.int64),  # in use, as are these three
        ("boxes", np.int64),
        ("sides", np.int64),
        ("surprises", np.int64),
        ("samples", np.int64),  # the trials that were no probes
        ("endless", np.bool_),  # whether a state's outcomes cannot be listed
    ],
    align=True,
)


class Trial(NamedTuple):
    target: int
    numerator: float
    denominator: float
    duration: float
    ratio: float  # the likelihood ratio of any choice among given probabilities
    axes: int  # that it used


class Table(NamedTuple):
    particles: Particles
    places: np.ndarray  # an archive's, with each cell's state
    slot: np.ndarray  # one item: where trials run
    states: np.ndarray  # of STATE, by node
    boxes: np.ndarray  # of BOX: where each state's points are drawn from
    sides: np.ndarray  # of SIDE
    counts: TransitionCounts  # whose "action" is a generation and a replicate
    surprises: np.ndarray  # points at which a sample met an outcome that probes had not
    progress: np.ndarray  # one record of PROGRESS
    numerator: int  # each an Amount
    denominator: int
    discount: float
    seed: np.uint64


def new_table(archive: Archive, quantity: Quantity, seed: int) -> Table:
    progress = np.zeros(1, PROGRESS)
    progress["nodes"] = FIRST_CELL
    table = Table(
        particles=archive.population.particles,
        places=archive.places,
        slot=archive.population.allocate(1),
        states=np.zeros(0, STATE),
        boxes=np.zeros(0, BOX),
        sides=np.zeros(0, SIDE),
        counts=new_counts(),
        surprises=np.zeros((SURPRISES, AXES)),
        progress=progress,
        numerator=int(quantity.numerator),
        denominator=int(quantity.denominator),
        discount=float(quantity.discount),
        seed=np.random.SeedSequence(seed).generate_state(1, np.uint64)[0],
    )
    table = with_room(table, archive)
    table.states["flux"][RESTART] = 1
    return table


def with_room(table: Table, archive: Archive) -> Table:
    """The table, with room to explore another state, and joined to the archive's arrays."""
    progress = table.progress[0]
    states, boxes, sides = table.states, table.boxes, table.sides
    if len(states) < progress["nodes"] + 2 * MAX_OUTCOMES:
        states = grown(states, len(states) + 4 * MAX_OUTCOMES)
        new = states[len(table.states) :]
        new["unexplored"], new["resolution"] = 1, np.inf
        archive.grow(len(new))
    if len(boxes) <= progress["boxes"] + MAX_OUTCOMES:
        boxes = grown(boxes, len(boxes) + 2 * MAX_OUTCOMES)
    if len(sides) < progress["sides"] + MAX_OUTCOMES * AXES:
        sides = grown(sides, len(sides) + 2 * MAX_OUTCOMES * AXES)
    return table._replace(
        particles=archive.population.particles,
        places=archive.places,
        states=states,
        boxes=boxes,
        sides=sides,
        counts=table.counts.with_room(_ENTRIES_A_STATE),
    )


_ENTRIES_A_STATE = 4 * (REPLICATES + 1) * MAX_OUTCOMES


@inline
def has_room(table: Table) -> bool:
    progress, counts = table.progress[0], table.counts
    return (
        len(table.states) >= progress.nodes + 2 * MAX_OUTCOMES
        and len(table.boxes) > progress.boxes + MAX_OUTCOMES
        and len(table.sides) >= progress.sides + MAX_OUTCOMES * AXES
        and len(counts.entries) >= counts.size[0] + _ENTRIES_A_STATE
    )


@inline
def is_halted(table: Table) -> bool:
    progress = table.progress[0]
    return progress.endless or table.particles.machine.steps[0] >= progress.limit


@routine
def attempt(table: Table, node: int, point: np.ndarray, axes: int) -> Trial:
    """Step from the node's state, with the first `axes` of the point. Store any new state."""
    particles, progress, slot = table.particles, table.progress[0], table.slot[0]
    machine = particles.machine
    record = machine.records[slot]
    if is_halted(table):
        return Trial(RESTART, 0.0, 0.0, 0.0, 1.0, 0)
    left, ratio = False, 1.0
    if node == RESTART:
        order_reset(machine, slot)
    else:
        restore(particles, table.places, node, slot)
        left = record.event
        action, ratio = _select_action(machine, slot, uniform_of(point[0]))
        order_step(machine, slot, action)
    for axis in range(1, axes):
        machine.scripts[0, axis - 1] = point[axis]
    order_script(machine, slot, 0, axes - 1)
    move(particles, table.slot)

    ended = record.terminated or record.truncated
    if table.numerator == Amount.ARRIVALS:
        ended |= record.event
    target = RESTART if ended else record.cell + FIRST_CELL
    if record.cell + FIRST_CELL >= len(table.states):
        progress.endless = True
        return Trial(RESTART, 0.0, 0.0, 0.0, 1.0, 0)
    progress.nodes = max(progress.nodes, record.cell + FIRST_CELL + 1)
    if not ended and table.places[target].status == EMPTY:
        store(particles, table.places, slot, target)
        table.states[target].depth = table.states[node].depth + 1
    return Trial(
        target,
        amount(table.numerator, record, left, record.event, ended),
        amount(table.denominator, record, left, record.event, ended),
        record.duration,
        ratio * record.likelihood_ratio,
        min(1 + record.draws, AXES),
    )


@routine
def count(table: Table, node: int, replicate: int, trial: Trial, weight: float) -> None:
    """Under a discount, the share of the future that the step takes away ends its episode."""
    series = table.states[node].generation * (REPLICATES + 1) + replicate
    weight *= trial.ratio
    lost = 0.0
    if table.discount < 1 and trial.target != RESTART and trial.duration > 0:
        lost = -np.expm1(trial.duration * np.log(table.discount))
    for ends in (False, True):
        part = weight * (lost if ends else 1 - lost)
        if part > 0:
            target, denominator = (RESTART, 1.0) if ends else (trial.target, trial.denominator)
            add(table.counts, node, series, target, part, trial.numerator, denominator)


@inline
def first_axis(table: Table, node: int) -> int:
    """0 if the policy draws its action there, and otherwise 1."""
    if node == RESTART:
        return 1
    actions = 0
    for probability in table.particles.machine.action_probabilities[table.places[node].slot]:
        actions += probability > 0
    return 0 if actions > 1 else 1


@inline
def _select_action(machine: Machine, slot: int, uniform: float) -> tuple[int, float]:
    """And its likelihood ratio."""
    probabilities = machine.action_probabilities[slot]
    total = 0.0
    for probability in probabilities:
        total += floored(probability, FLOOR)
    chosen, point = 0, uniform * total
    for action, probability in enumerate(probabilities):
        if probability > 0 and point >= 0:
            chosen = action
            point -= max(probability, FLOOR)
    return chosen, total * probabilities[chosen] / max(probabilities[chosen], FLOOR)
