"""Maze layouts as text: S start, F finish, # obstacle, . free."""

import re

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from fvac.errors import FvacError

MAX_SIDE = 700
_SEPARATORS = re.compile(r'[\s,;"]')
_CELL = re.compile(r"[SF#.]")
_STRAY = re.compile(r"[^SF#.]")


def parse_layout(text: str, source: str) -> np.ndarray:
    """The grid of characters. Letter case, separators, blank lines and a title do not matter."""
    originals = text.upper().splitlines()
    lines = (_SEPARATORS.sub("", line) for line in originals)
    rows = [(number, line) for number, line in enumerate(lines, 1) if line]
    while len(rows) > 1 and _is_title(rows[0][1]):
        del rows[0]
    gaps: set[str] = set()
    for number, line in rows:
        if stray := _STRAY.search(line):
            raise FvacError(f"{source}, line {number}: {stray[0]!r} is not one of S, F, # and .")
        gaps.update(_CELL.split(originals[number - 1].replace('"', ""))[1:-1])
        if len(gaps) > 1:
            raise FvacError(
                f"{source}, line {number}: the cells are unevenly spaced. "
                "Mark each free cell with a dot, not a blank."
            )
        if len(line) != len(rows[0][1]):
            raise FvacError(
                f"{source}, line {number}: this row has {len(line)} cells, "
                f"but the first has {len(rows[0][1])}."
            )
    grid = np.array([list(line) for _, line in rows], "U1")
    if max(grid.shape) > MAX_SIDE:
        raise FvacError(f"{source}: a maze has at most {MAX_SIDE} rows and columns.")
    for mark, meaning in (("S", "start"), ("F", "finish")):
        if (count := np.count_nonzero(grid == mark)) != 1:
            raise FvacError(f"{source}: a maze needs one {mark} ({meaning}), but it has {count}.")
    if not can_finish(grid, gusts=True):
        raise FvacError(f"{source}: F cannot be reached from S.")
    return grid


def _is_title(line: str) -> bool:
    """Mostly other characters, unlike a row with a slip in it."""
    return len(_STRAY.findall(line)) > max(len(line) / 2, 1)


def can_finish(grid: np.ndarray, gusts: bool) -> bool:
    """Whether some path leads from S to F. Gusts add the diagonal moves to the left."""
    free = np.pad(grid != "#", 1).ravel()
    places = np.flatnonzero(free)
    width = grid.shape[1] + 2  # with the border of obstacles
    offsets = [-width, 1, width, -1]
    if gusts:
        offsets += [-width - 1, width - 1]
    sources = np.repeat(places, len(offsets))
    targets = np.add.outer(places, offsets).ravel()
    edges = sources[free[targets]], targets[free[targets]]
    graph = coo_array((np.ones(len(edges[0])), edges), (free.size, free.size))
    start, finish = (np.argmax(np.pad(grid == mark, 1)) for mark in "SF")
    return finish in breadth_first_order(graph, start, return_predecessors=False)
