"""Probing a step for its outcomes, and for a box of points around each.

A *witness* is a point with a known outcome. Each of its axes is bisected in turn: the segment
that holds it is a side of its box, and the other segments give new witnesses. The first witnesses
are an ordinary point, the corners of the cube, and any points at which samples were surprised.
"""

from typing import NamedTuple

import numpy as np

from fvac.arrays import GOLDEN
from fvac.estimation.tabular.lines import (
    END,
    PROBE,
    Line,
    aim,
    between,
    bisect,
    new_line,
    position_of,
    probe,
)
from fvac.estimation.tabular.table import AXES, MAX_OUTCOMES, Table, first_axis, is_halted
from fvac.jit import inline, routine

RARE = 1 / 16  # the probability below which plain samples would too seldom meet a box
_SLIGHT = 3e-3  # a probability by which boxes may overlap
_CORNERS = 8
_MOST_BOXES = 8  # for one outcome
_BETTER = 8.0  # how much larger a second box must be, where cuts move and so none is exact
_NO_AXIS = -1

# Near the middle, but off the round numbers that probabilities tend to be.
_ORDINARY = 1.6 * ((np.arange(1, AXES + 1) * 0.6180339887 + 0.05) % 1 - 0.5)


class Witnesses(NamedTuple):
    probes: np.ndarray  # of PROBE
    points: np.ndarray  # by witness and axis, as logits
    low: np.ndarray
    high: np.ndarray
    found_along: np.ndarray  # the axis whose side it has from the start
    ends: np.ndarray  # (axes, 2): the outcomes at the ends of the ordinary point's lines, if slight
    size: np.ndarray  # one item
    line: Line


def new_witnesses() -> Witnesses:
    return Witnesses(
        np.zeros(MAX_OUTCOMES, PROBE),
        points=np.zeros((MAX_OUTCOMES, AXES)),
        low=np.zeros((MAX_OUTCOMES, AXES)),
        high=np.zeros((MAX_OUTCOMES, AXES)),
        found_along=np.zeros(MAX_OUTCOMES, np.int64),
        ends=np.zeros((AXES, 2), np.int64),
        size=np.zeros(1, np.int64),
        line=new_line(),
    )


@inline
def box_mass(witnesses: Witnesses, number: int, axes: int) -> float:
    mass = 1.0
    for axis in range(axes):
        mass *= between(witnesses.low[number, axis], witnesses.high[number, axis])
    return mass


@inline
def _line_mass(line: Line) -> float:
    mass = 1.0
    for axis in range(AXES):
        mass *= between(line.low[axis], line.high[axis])
    return mass


@routine
def find_outcomes(table: Table, witnesses: Witnesses, node: int, resolution: float) -> int:
    """Fill `witnesses`, and the findings of their line. Give the most axes that a probe used."""
    line, findings = witnesses.line, witnesses.line.findings[0]
    findings.node, findings.resolution = node, resolution
    findings.numerator = findings.denominator = np.nan
    findings.unexplored = findings.blur = 0.0
    findings.moving = False
    witnesses.size[0] = 0
    first, axes, done = first_axis(table, node), 1, 0
    for seed in range(1 + _CORNERS + table.progress[0].surprises):
        if not _place_seed(table, line, seed, first, axes):
            continue
        aim(line)
        probe(table, line, 0, line.point[0], line.segments, 0)
        axes = max(axes, line.segments[0].axes)
        enough = 0.0 if seed <= _CORNERS else np.inf
        if not _is_known(witnesses, line.segments[0].outcome, axes, enough):
            _add(witnesses, 0, _NO_AXIS)
        while done < witnesses.size[0] and not is_halted(table):
            axes = max(axes, _scan(table, witnesses, done, first))
            done += 1
    return axes


@inline
def _place_seed(table: Table, line: Line, seed: int, first: int, axes: int) -> bool:
    """Put the line at a first witness, with no box yet. False if there is no such corner."""
    corner, varied = seed - 1, axes - first
    if 0 <= corner < _CORNERS and (varied < 2 or corner >= 1 << min(varied, 8)):
        return False
    bits = np.uint64(corner)
    if varied > 3:  # not all of them: the two extremes, and then some at random
        bits = -bits if corner < 2 else bits * GOLDEN >> np.uint64(20)
    for axis in range(AXES):
        line.low[axis], line.high[axis] = -END, END
        line.point[axis] = _ORDINARY[axis]
        if corner >= _CORNERS:
            line.point[axis] = position_of(table.surprises[corner - _CORNERS, axis])
        elif corner >= 0 and first <= axis < axes:
            line.point[axis] = (
                END if bits >> np.uint64((axis - first) % 40) & np.uint64(1) else -END
            )
    return True


@routine
def _scan(table: Table, witnesses: Witnesses, number: int, first: int) -> int:
    """Bisect a witness's lines, unless its box is too small to matter. Give the most axes used."""
    line, findings, own = witnesses.line, witnesses.line.findings[0], witnesses.probes[number]
    axes = own.axes
    mass = box_mass(witnesses, number, AXES)
    if mass < findings.resolution:
        findings.unexplored += mass if own.axes - first > 1 else 0.0
        return axes
    for axis in range(AXES):
        line.point[axis] = witnesses.points[number, axis]
        line.low[axis], line.high[axis] = witnesses.low[number, axis], witnesses.high[number, axis]
    for axis in range(first, own.axes):
        if axis == witnesses.found_along[number]:
            continue
        aim(line)
        side = between(line.low[axis], line.high[axis])
        weight = box_mass(witnesses, number, AXES) / side
        bisect(table, line, axis, weight, _probe_ends(table, witnesses, number, axis, weight))
        if is_halted(table):
            break
        if number == 0:
            _note_ends(witnesses, axis)
        axes = max(axes, _take_segments(witnesses, number, axis))
    return axes


@inline
def _probe_ends(table: Table, witnesses: Witnesses, number: int, axis: int, weight: float) -> int:
    """Stack the line's two ends, with the witness between them.

    Beside a rare witness, an end that gives what it gave the ordinary point is nothing new: a rare
    draw there wins the same race, or fires the same coin.
    """
    line, stack = witnesses.line, witnesses.line.stack
    stack[1] = witnesses.probes[number]
    stack[1].position = line.point[axis]
    is_rare = number > 0 and weight < RARE and axis < witnesses.probes[0].axes
    for end, position in enumerate((END, -END)):
        probe(table, line, axis, position, stack, 2 * end)
        outcome = stack[2 * end].outcome
        if is_rare and outcome == witnesses.ends[axis, end]:
            stack[2 * end] = stack[1]
            stack[2 * end].position = position
    return 3


@inline
def _note_ends(witnesses: Witnesses, axis: int) -> None:
    line = witnesses.line
    for end, segment in enumerate((line.findings[0].segments - 1, 0)):
        is_slight = between(line.cuts[segment], line.cuts[segment + 1]) < _SLIGHT
        witnesses.ends[axis, end] = line.segments[segment].outcome if is_slight else -1


@inline
def _take_segments(witnesses: Witnesses, number: int, axis: int) -> int:
    """Give the witness its side, and make witnesses of the other segments. Give their most axes."""
    line, findings = witnesses.line, witnesses.line.findings[0]
    position, own, axes = line.point[axis], 0, 0
    while own + 1 < findings.segments and line.cuts[own + 1] < position:
        own += 1
    witnesses.low[number, axis], witnesses.high[number, axis] = line.cuts[own], line.cuts[own + 1]
    for turn in range(1, findings.segments + 1):  # its own comes last, and stays in the line
        segment = (own + turn) % findings.segments
        line.low[axis], line.high[axis] = line.cuts[segment], line.cuts[segment + 1]
        line.point[axis] = _inside(line, segment, position if segment == own else np.nan)
        found = line.segments[segment]
        axes = max(axes, found.axes)
        enough = _line_mass(line) / _BETTER if findings.moving else np.inf
        if segment != own and not _is_known(witnesses, found.outcome, found.axes, enough):
            _add(witnesses, segment, axis)
    witnesses.points[number, axis] = line.point[axis]
    return axes


@inline
def _inside(line: Line, segment: int, position: float) -> float:
    """The position, unless it is missing or extreme. Then an ordinary one in the segment."""
    if abs(position) < END:
        return position
    low, high = line.cuts[segment], line.cuts[segment + 1]
    if low == -END:
        return min(high - 1, -0.3)
    if high == END:
        return max(low + 1, 0.3)
    return (low + high) / 2 if high - low > 0.1 else line.segments[segment].position


@inline
def _is_known(witnesses: Witnesses, outcome: int, axes: int, enough: float) -> bool:
    """Whether a witness has the outcome, and a box that holds the line's point or `enough` mass."""
    point, boxes = witnesses.line.point, 0
    for number in range(witnesses.size[0]):
        if witnesses.probes[number].outcome == outcome:
            boxes += 1
            inside = True
            for axis in range(axes):
                inside &= witnesses.low[number, axis] <= point[axis] <= witnesses.high[number, axis]
            if inside or box_mass(witnesses, number, AXES) >= enough:
                return True
    return boxes >= _MOST_BOXES


@inline
def _add(witnesses: Witnesses, segment: int, along: int) -> None:
    """The line's point and box, with a segment's outcome. With no room, it stays unexplored."""
    line, number = witnesses.line, witnesses.size[0]
    if number == MAX_OUTCOMES:
        line.findings[0].unexplored += _line_mass(line)
        return
    witnesses.size[0] += 1
    witnesses.probes[number] = line.segments[segment]
    witnesses.found_along[number] = along
    for axis in range(AXES):
        witnesses.points[number, axis] = line.point[axis]
        witnesses.low[number, axis], witnesses.high[number, axis] = line.low[axis], line.high[axis]
