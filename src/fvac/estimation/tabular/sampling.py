"""Sampling a state's step from a mixture of boxes, by randomised quasi-Monte Carlo.

If the boxes that probes found tile the cube, they are its strata. Otherwise half the trials are
plain, and the rest go to the rare boxes, with a ladder toward the middle. Either way a trial at u
weighs 1 / q(u), where q is the mixture's density (the balance heuristic; Veach and Guibas, 1995).

Each box's points are a Kronecker sequence with a random shift, which can be extended at any time.
"""

import math

import numpy as np

from fvac.arrays import GOLDEN
from fvac.draws.tails import tail_of
from fvac.estimation.tabular.lines import END, below, between
from fvac.estimation.tabular.probing import RARE, Witnesses, box_mass
from fvac.estimation.tabular.table import (
    AXES,
    PROBED,
    REPLICATES,
    SURPRISES,
    Table,
    Trial,
    attempt,
    count,
    first_axis,
    has_room,
    is_halted,
)
from fvac.jit import inline, routine

_WIDE = 0.25  # a side with more probability is dropped from a rare box that is no stratum
_FEWEST_TRIALS = 64  # of a state without strata, which a probing costs anyway
_NO_TARGET = -1


def _strides() -> np.ndarray:
    """Square roots of primes, as fractions of 2**64. The first draw's is the golden ratio."""
    primes = [n for n in range(2, 400) if all(n % factor for factor in range(2, n))]
    roots = [3, 5 / 4, 2, *primes[3:]][:AXES]
    return np.array(
        [int((math.sqrt(root) + (root == 5 / 4) / 2) % 1 * 2**64) for root in roots], np.uint64
    )


_STRIDES = _strides()


@routine
def lay_out_boxes(table: Table, witnesses: Witnesses, node: int, axes: int) -> int:
    """Make a probing the node's mixture, and begin its counts. Give the cycles that it needs.

    Tiles give the probabilities themselves, so their samples can wait until the state matters.
    """
    state, progress, findings = table.states[node], table.progress[0], witnesses.line.findings[0]
    found = witnesses.size[0]
    gap = 1 - _least_union(witnesses, axes)
    tiled = not findings.moving and gap <= 2 * findings.unexplored + 1e-14
    state.generation += 1
    state.axes, state.first_box, state.cycle, state.cycles = axes, progress.boxes, 0, 0
    state.resolution, state.unexplored = findings.resolution, findings.unexplored
    state.blur, state.is_tiled = findings.blur, tiled
    state.is_random = axes > first_axis(table, node)
    for number in range(found):
        mass, probe = box_mass(witnesses, number, axes), witnesses.probes[number]
        trials = 1 + int(mass * found) if tiled else int(_needs_trials(witnesses, number, axes))
        _add_box(table, node, probe.target, trials, mass * probe.ratio)
        for axis in range(axes):
            low, high = witnesses.low[number, axis], witnesses.high[number, axis]
            if between(low, high) < _WIDE or (tiled and (low > -END or high < END)):
                _add_side(table, axis, low, high, not tiled)
        amounts = probe.numerator, probe.denominator, probe.duration, probe.ratio
        count(table, node, PROBED, Trial(probe.target, *amounts, axes), mass)
    if not tiled:
        _add_box(table, node, _NO_TARGET, max(state.cycle, 1), 0.0)
    state.boxes = progress.boxes - state.first_box
    return int(not state.is_random) if tiled else -(-_FEWEST_TRIALS // (REPLICATES * state.cycle))


@routine
def sample(table: Table, node: int, cycles: int, point: np.ndarray) -> bool:
    """Go on until each replicate has made so many cycles. False if steps or room run out first."""
    state, progress = table.states[node], table.progress[0]
    while state.cycles < cycles:
        steps = table.particles.machine.steps[0] + REPLICATES * state.cycle
        if steps > progress.limit or progress.endless or (state.cycles and not has_room(table)):
            return False
        for replicate in range(REPLICATES):
            for number in range(state.first_box, state.first_box + state.boxes):
                trials = table.boxes[number].trials
                for index in range(state.cycles * trials, (state.cycles + 1) * trials):
                    _draw_point(table, node, number * REPLICATES + replicate, index, point)
                    trial = attempt(table, node, point, state.axes)
                    _weigh(table, node, replicate, trial, point)
        state.cycles += 1
        progress.samples += REPLICATES * state.cycle
    return True


@inline
def _needs_trials(witnesses: Witnesses, number: int, axes: int) -> bool:
    """Whether a box is rare, and no far larger one has its outcome."""
    mass = box_mass(witnesses, number, axes)
    for other in range(witnesses.size[0]):
        is_alike = witnesses.probes[other].outcome == witnesses.probes[number].outcome
        if is_alike and box_mass(witnesses, other, axes) > mass / RARE:
            return False
    return mass < RARE


@inline
def _least_union(witnesses: Witnesses, axes: int) -> float:
    """Of the boxes, by Bonferroni's inequality."""
    total = 0.0
    for one in range(witnesses.size[0]):
        total += box_mass(witnesses, one, axes)
        for other in range(one):
            overlap = 1.0
            for axis in range(axes):
                low = max(witnesses.low[one, axis], witnesses.low[other, axis])
                high = min(witnesses.high[one, axis], witnesses.high[other, axis])
                overlap *= between(low, high) if low < high else 0.0
            total -= overlap
    return total


@inline
def _add_box(table: Table, node: int, target: int, trials: int, mass: float) -> None:
    progress = table.progress[0]
    box = table.boxes[progress.boxes]
    box.first_side, box.sides = progress.sides, 0
    box.trials, box.target, box.mass = trials, target, mass
    progress.boxes += 1
    table.states[node].cycle += trials


@inline
def _add_side(table: Table, axis: int, low: float, high: float, may_move: bool) -> None:
    progress = table.progress[0]
    side = table.sides[progress.sides]
    side.axis, side.mirrored = axis, low + high > 0
    side.low, side.high = (
        (below(-high), below(-low)) if side.mirrored else (below(low), below(high))
    )
    side.soft = may_move and side.low == 0
    progress.sides += 1
    table.boxes[progress.boxes - 1].sides += 1


@inline
def _draw_point(table: Table, node: int, series: int, index: int, point: np.ndarray) -> None:
    for axis in range(table.states[node].axes):
        shift = _mix(table.seed + np.uint64(series * AXES + axis) * GOLDEN)
        bits = shift + np.uint64(index) * _STRIDES[axis]
        point[axis] = ((bits >> np.uint64(12)) + 0.5) / 2**52
    box = table.boxes[series // REPLICATES]
    sides = table.sides[box.first_side : box.first_side + box.sides]
    for side in sides:
        point[side.axis] = _quantile(side.low, side.high, side.soft, point[side.axis])
    for axis in range(table.states[node].axes):
        point[axis] = tail_of(point[axis])
    for side in sides:
        if side.mirrored:
            point[side.axis] = -point[side.axis]


@inline
def _weigh(table: Table, node: int, replicate: int, trial: Trial, point: np.ndarray) -> None:
    """Count the trial. If no probe met its target, its point will be probed in every state."""
    state, progress = table.states[node], table.progress[0]
    density, was_probed = 0.0, False
    for box in table.boxes[state.first_box : state.first_box + state.boxes]:
        was_probed |= box.target == trial.target
        part = box.trials / state.cycle
        for side in table.sides[box.first_side : box.first_side + box.sides]:
            tail = -point[side.axis] if side.mirrored else point[side.axis]
            part *= _density(side.low, side.high, side.soft, tail if tail > 0 else 1 + tail)
        density += part
    count(table, node, replicate, trial, 1 / density)
    if not was_probed and attempt(table, node, point, state.axes).target != trial.target:
        progress.endless |= not is_halted(table)  # the point does not decide the step
    if not was_probed and progress.surprises < SURPRISES and not state.surprised:
        for axis in range(AXES):
            table.surprises[progress.surprises, axis] = point[axis] if axis < state.axes else 0.4
        progress.surprises += 1
        state.surprised = True


@inline
def _quantile(low: float, high: float, soft: bool, u: float) -> float:
    """A soft side gives half its points to a ladder, whose density falls as s ** -1.5."""
    if not soft:
        return low + u * (high - low)
    if u < 0.5:
        return 2 * u * high
    return (1 + (2 - 2 * u) * (high**-0.5 - 1)) ** -2


@inline
def _density(low: float, high: float, soft: bool, s: float) -> float:
    if not soft:
        return 1 / (high - low) if low <= s <= high else 0.0
    return 0.5 / high if s <= high else 0.25 * s**-1.5 / (high**-0.5 - 1)


@inline
def _mix(bits: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)
