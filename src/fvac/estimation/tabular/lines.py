"""Bisection along one axis of a step's point, which finds where its outcome changes.

Positions on a line are logits, so that both ends are resolved as finely as the middle. Between two
outcomes, bisection meets any third, however thin its slice. It cannot meet one that has the same
outcome on both sides.
"""

import math
from typing import NamedTuple

import numpy as np

from fvac.draws.tails import LEAST_TAIL
from fvac.estimation.nodes import RESTART
from fvac.estimation.tabular.table import AXES, Table, Trial, attempt, is_halted
from fvac.jit import inline, routine
from fvac.models.quantities import Amount

END = -math.log(LEAST_TAIL)  # a line runs from -END to END
MAX_SEGMENTS = 128
_LOCATED = 1e-2  # the width of a bracket at which it is asked whether its cut moves,
_NUDGE = 0.05  # when the other coordinates do by this much
_ROUNDING = 4e-15
_HINTS = 16
_MORE_DRAWS = 4  # than usual, that are told apart; a rejection loop may make any number
_MAX_DEPTH = 128
# Outcomes differ if their amounts do by this factor. No exponential time spans the second.
_REWARD_FACTOR, _TIME_FACTOR = 16.0, 1024.0

PROBE = np.dtype(
    [
        ("position", float),
        (
            "outcome",
            np.int64,
        ),  # the state reached, the number of draws, and the sizes of the amounts
        *Trial.__annotations__.items(),
    ]
)
FINDINGS = np.dtype(
    [
        ("node", np.int64),
        ("resolution", float),  # a bracket of less probability is left unexplored
        ("numerator", float),  # the usual sizes of the amounts
        ("denominator", float),
        ("axes", np.int64),  # and the usual number of these
        ("segments", np.int64),
        ("unexplored", float),
        ("blur", float),
        ("moving", np.bool_),  # whether some cut moves with the other coordinates
    ],
    align=True,
)


class Line(NamedTuple):
    """Room for the work."""

    findings: np.ndarray  # one record of FINDINGS, for the state in hand
    point: np.ndarray  # as logits
    low: np.ndarray  # the box that is known to hold its outcome, so far
    high: np.ndarray
    tails: np.ndarray  # scratch
    stack: np.ndarray  # of PROBE: those to the right, nearest last
    segments: np.ndarray  # of PROBE: one from each stretch with one outcome
    cuts: np.ndarray  # segment i runs from cuts[i] to cuts[i + 1]
    hints: np.ndarray  # (axes, _HINTS, 2): brackets lately found, since like states have like cuts
    next_hints: np.ndarray  # by axis


def new_line() -> Line:
    return Line(
        np.zeros(1, FINDINGS),
        point=np.zeros(AXES),
        low=np.zeros(AXES),
        high=np.zeros(AXES),
        tails=np.zeros(AXES),
        stack=np.zeros(_MAX_DEPTH, PROBE),
        segments=np.zeros(MAX_SEGMENTS, PROBE),
        cuts=np.zeros(MAX_SEGMENTS + 1),
        hints=np.full((AXES, _HINTS, 2), np.nan),
        next_hints=np.zeros(AXES, np.int64),
    )


@inline
def tail_at(position: float) -> float:
    tail = 1 / (1 + math.exp(abs(position)))
    return tail if position <= 0 else -tail


@inline
def position_of(tail: float) -> float:
    position = math.log(abs(tail) / (1 - abs(tail)))
    return position if tail > 0 else -position


@inline
def below(position: float) -> float:
    """The probability of all that is to its left."""
    return 0.0 if position <= -END else 1.0 if position >= END else 1 / (1 + math.exp(-position))


@inline
def between(low: float, high: float) -> float:
    if low == -END and high == END:
        return 1.0
    return below(high) - below(low) if low + high <= 0 else below(-low) - below(-high)


@routine
def aim(line: Line) -> None:
    """Make the line's point the one that is probed."""
    for axis in range(AXES):
        line.tails[axis] = tail_at(line.point[axis])


@routine
def probe(table: Table, line: Line, axis: int, position: float, into: np.ndarray, at: int) -> None:
    """Try the point with one coordinate changed."""
    findings, kept = line.findings[0], line.tails[axis]
    line.tails[axis] = tail_at(position)
    trial = attempt(table, findings.node, line.tails, AXES)
    line.tails[axis] = kept
    if math.isnan(findings.numerator):
        findings.numerator = abs(trial.numerator) or 1.0
        findings.denominator = abs(trial.denominator) or 1.0
        findings.axes = trial.axes
    numerator = _size(trial.numerator, findings.numerator, table.numerator)
    denominator = _size(trial.denominator, findings.denominator, table.denominator)
    result = into[at]
    result.position = position
    branch = min(trial.axes, findings.axes + _MORE_DRAWS)
    arrival = 2 * table.particles.machine.records[table.slot[0]].cell + (trial.target == RESTART)
    result.outcome = arrival << 28 | branch << 20 | numerator << 10 | denominator
    result.target, result.numerator, result.denominator = trial[:3]
    result.duration, result.ratio, result.axes = trial[3:]


@routine
def bisect(table: Table, line: Line, axis: int, weight: float, probes: int) -> None:
    """Cut the line into segments. The stack holds some `probes` of it, from right to left.

    `weight` is the probability of the points that the line stands for.
    """
    findings, stack, segments = line.findings[0], line.stack, line.segments
    size = probes - 1
    segments[0] = stack[size]
    findings.segments, line.cuts[0] = 1, -END
    left, is_fixed = stack[size].position, False
    while size and not is_halted(table):
        right, outcome = stack[size - 1].position, stack[size - 1].outcome
        if outcome != segments[findings.segments - 1].outcome:
            width = right - left
            if width <= _LOCATED and not is_fixed and width > _ROUNDING * max(1, abs(left)):
                is_fixed = _stays(table, line, axis, left, right, outcome)
                findings.moving |= not is_fixed
            mass = weight * between(left, right)
            hint = _hint(line, axis, left, right)
            if width <= _ROUNDING * max(1, abs(left)):
                findings.blur += mass
            elif width > _LOCATED or (is_fixed and (mass > findings.resolution or hint == hint)):
                middle = hint if hint == hint else _middle(left, right)
                probe(table, line, axis, middle, stack, size)
                size += 1
                continue
            elif is_fixed:
                findings.unexplored += mass
            if findings.segments == MAX_SEGMENTS:
                table.progress[0].endless = True
                return
            _remember(line, axis, left, right)
            line.cuts[findings.segments] = (left + right) / 2
            segments[findings.segments] = stack[size - 1]
            findings.segments += 1
            is_fixed = False
        left = right
        size -= 1
    line.cuts[findings.segments] = END


@routine
def _stays(table: Table, line: Line, axis: int, left: float, right: float, after: int) -> bool:
    """Whether the cut is still in its bracket when the other coordinates move a little.

    A move one way may cross a cut of their own, so the other way is tried too.
    """
    before, scratch = line.segments[line.findings[0].segments - 1], line.stack[_MAX_DEPTH - 1 :]
    if before.axes <= 2 and axis == 1:
        return True
    stays = False
    for sign in (1, -1):
        for other in range(AXES):
            room = min(1.0, (line.high[other] - line.low[other]) / 2)
            line.tails[other] = tail_at(line.point[other] + sign * _NUDGE * room)
        probe(table, line, axis, left, scratch, 0)
        if scratch[0].outcome == before.outcome:
            probe(table, line, axis, right, scratch, 0)
            stays = scratch[0].outcome == after
        if stays:
            break
    aim(line)
    return stays


@inline
def _size(amount: float, usual: float, kind: int) -> int:
    """A code for an amount's sign, and for its order of magnitude if it is unusually large."""
    if amount == 0:
        return 0
    is_time = kind in (Amount.TIME, Amount.TIME_IN_EVENT)
    factor = _TIME_FACTOR if is_time else _REWARD_FACTOR
    order = int(math.log(max(abs(amount) / usual, 1.0)) / math.log(factor))
    return 1 + (amount < 0) + 2 * min(order, 500)


@inline
def _middle(left: float, right: float) -> float:
    """Nearer the centre of a long stretch, where most cuts lie."""
    if right - left > 4:
        return math.sinh((math.asinh(left) + math.asinh(right)) / 2)
    return (left + right) / 2


@inline
def _hint(line: Line, axis: int, left: float, right: float) -> float:
    """An end of an earlier bracket that lies inside this one, the latest first; or NaN."""
    for back in range(1, _HINTS + 1):
        for end in line.hints[axis, (line.next_hints[axis] - back) % _HINTS]:
            if left < end < right:
                return end
    return math.nan


@inline
def _remember(line: Line, axis: int, left: float, right: float) -> None:
    """In the place of an earlier bracket around the same cut, if there is one."""
    hints, place = line.hints[axis], line.next_hints[axis] % _HINTS
    is_new = True
    for earlier in range(_HINTS):
        if hints[earlier, 0] <= left and right <= hints[earlier, 1]:
            place, is_new = earlier, False
    hints[place, 0], hints[place, 1] = left, right
    line.next_hints[axis] += is_new
