"""The order in which states are eliminated, and the entries that eliminating them fills in.

The states fall into blocks, the strongly connected components. A block leads only to earlier
blocks, so each is eliminated on its own. Kernels number the states by their *place* in the order.
"""

from typing import NamedTuple

import numpy as np

from fvac.jit import inline, kernel
from fvac.markov.fill import minimum_degree
from fvac.markov.process import Graph


class Pattern(NamedTuple):
    """For each place, the earlier and the later places that it is or becomes linked to."""

    earlier_bounds: np.ndarray
    earlier: np.ndarray
    later_bounds: np.ndarray
    later: np.ndarray


class Layout(NamedTuple):
    states: np.ndarray  # the state at each place
    blocks: np.ndarray  # block b holds the places from blocks[b] up to blocks[b + 1]
    moves: Graph  # between places
    pattern: Pattern


def arrange(moves: Graph, roots: np.ndarray, last: np.ndarray | None = None) -> Layout:
    """Order the states that `roots` lead to. A state in the mask `last` ends its block."""
    found, blocks = _components(moves.bounds, moves.targets, roots)
    moves = Graph(*_renumber(*moves, found))
    held = np.zeros(len(found), bool) if last is None else last[found]
    places, later_bounds, later = minimum_degree(moves, blocks, held)
    order = np.empty_like(places)
    order[places] = np.arange(len(places))
    pattern = Pattern(np.zeros_like(later_bounds), np.empty_like(later), later_bounds, later)
    _sort_pattern(*pattern, places)
    return Layout(found[order], blocks, Graph(*_renumber(*moves, order)), pattern)


@kernel
def _components(
    bounds: np.ndarray, targets: np.ndarray, roots: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Tarjan's algorithm: the states, block after block, and the blocks' bounds."""
    size = len(bounds) - 1
    found, low, cursor = np.empty(size, np.int64), np.empty(size, np.int64), bounds.copy()
    path, waiting = np.empty(size, np.int64), np.empty(size, np.int64)
    states, blocks = np.empty(size, np.int64), np.empty(size + 1, np.int64)
    for state in range(size):
        found[state] = -1
    blocks[0] = placed = count = height = 0
    for root in roots:
        path[0], depth = root, int(found[root] < 0)
        while depth:
            state = path[depth - 1]
            if found[state] < 0:
                found[state] = low[state] = height
                waiting[height] = state
                height += 1
            if cursor[state] < bounds[state + 1]:
                target = targets[cursor[state]]
                if found[target] < 0:
                    path[depth] = target
                    depth += 1
                else:
                    low[state] = min(low[state], low[target])
                    cursor[state] += 1
                continue
            depth -= 1
            if low[state] == found[state]:
                while height > found[state]:
                    height -= 1
                    states[placed], low[waiting[height]] = waiting[height], size
                    placed += 1
                count += 1
                blocks[count] = placed
    return states[:placed], blocks[: count + 1]


@kernel
def _renumber(
    bounds: np.ndarray, targets: np.ndarray, weights: np.ndarray, states: np.ndarray
) -> tuple[np.ndarray, ...]:
    place_of, new_bounds = np.empty(len(bounds), np.int64), np.empty(len(states) + 1, np.int64)
    new_targets, new_weights = np.empty(bounds[-1], np.int64), np.empty(bounds[-1], np.float64)
    for place in range(len(states)):
        place_of[states[place]] = place
    new_bounds[0] = size = 0
    for place in range(len(states)):
        for edge in range(bounds[states[place]], bounds[states[place] + 1]):
            new_targets[size], new_weights[size] = place_of[targets[edge]], weights[edge]
            size += 1
        new_bounds[place + 1] = size
    return new_bounds, new_targets[:size], new_weights[:size]


@kernel
def _sort_pattern(
    earlier_bounds: np.ndarray,
    earlier: np.ndarray,
    later_bounds: np.ndarray,
    later: np.ndarray,
    places: np.ndarray,
) -> None:
    """Turn the nodes in `later` into places. Transposing twice gives `earlier`, and sorts both."""
    for entry in range(len(later)):
        later[entry] = places[later[entry]]
        earlier_bounds[later[entry] + 1] += 1
    for place in range(len(places)):
        earlier_bounds[place + 1] += earlier_bounds[place]
    _transpose(later_bounds, later, earlier_bounds.copy(), earlier)
    _transpose(earlier_bounds, earlier, later_bounds.copy(), later)


@inline
def _transpose(bounds: np.ndarray, rows: np.ndarray, cursor: np.ndarray, out: np.ndarray) -> None:
    for place in range(len(bounds) - 1):
        for entry in range(bounds[place], bounds[place + 1]):
            out[cursor[rows[entry]]] = place
            cursor[rows[entry]] += 1
