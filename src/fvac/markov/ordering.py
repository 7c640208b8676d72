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

    earlier_indptr: np.ndarray
    earlier: np.ndarray
    later_indptr: np.ndarray
    later: np.ndarray


class Layout(NamedTuple):
    states: np.ndarray  # the state at each place
    blocks: np.ndarray  # block b holds the places from blocks[b] up to blocks[b + 1]
    moves: Graph  # between places
    pattern: Pattern


def arrange(
    moves: Graph, roots: np.ndarray, last: np.ndarray | None, most_operations: float
) -> Layout:
    """Order the states that `roots` lead to. A state in the mask `last` ends its block."""
    found, blocks = _components(moves.indptr, moves.indices, roots)
    moves = Graph(*_renumber(*moves, found))
    held = np.zeros(len(found), bool) if last is None else last[found]
    places, later_indptr, later = minimum_degree(moves, blocks, held, most_operations)
    order = np.empty_like(places)
    order[places] = np.arange(len(places))
    pattern = Pattern(np.zeros_like(later_indptr), np.empty_like(later), later_indptr, later)
    _sort_pattern(*pattern, places)
    return Layout(found[order], blocks, Graph(*_renumber(*moves, order)), pattern)


@kernel
def _components(
    indptr: np.ndarray, indices: np.ndarray, roots: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Tarjan's algorithm: the states, block after block, and the blocks' bounds."""
    size = len(indptr) - 1
    found = np.empty(size, np.int64)  # each state's height in `waiting`, or -1 until it is met
    low = np.empty(size, np.int64)  # the least height that it leads back to; `size` once placed
    cursor = indptr.copy()  # each state's next edge
    path = np.empty(size, np.int64)  # the stack of the depth-first search
    waiting = np.empty(size, np.int64)  # the stack of states that have no block yet
    states = np.empty(size, np.int64)
    blocks = np.empty(size + 1, np.int64)
    for state in range(size):
        found[state] = -1
    blocks[0] = placed = count = height = 0
    for root in roots:
        if found[root] >= 0:
            continue
        path[0] = root
        depth = 1
        while depth:
            state = path[depth - 1]
            if found[state] < 0:
                found[state] = low[state] = height
                waiting[height] = state
                height += 1
            if cursor[state] < indptr[state + 1]:
                target = indices[cursor[state]]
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
                    states[placed] = waiting[height]
                    low[waiting[height]] = size
                    placed += 1
                count += 1
                blocks[count] = placed
    return states[:placed], blocks[: count + 1]


@kernel
def _renumber(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, states: np.ndarray
) -> tuple[np.ndarray, ...]:
    place_of = np.empty(len(indptr), np.int64)
    new_indptr = np.empty(len(states) + 1, np.int64)
    new_indices = np.empty(indptr[-1], np.int64)
    new_data = np.empty(indptr[-1], np.float64)
    for place in range(len(states)):
        place_of[states[place]] = place
    new_indptr[0] = size = 0
    for place in range(len(states)):
        for edge in range(indptr[states[place]], indptr[states[place] + 1]):
            new_indices[size] = place_of[indices[edge]]
            new_data[size] = data[edge]
            size += 1
        new_indptr[place + 1] = size
    return new_indptr, new_indices[:size], new_data[:size]


@kernel
def _sort_pattern(
    earlier_indptr: np.ndarray,
    earlier: np.ndarray,
    later_indptr: np.ndarray,
    later: np.ndarray,
    places: np.ndarray,
) -> None:
    """Turn the nodes in `later` into places. Transposing twice gives `earlier`, and sorts both."""
    for entry in range(len(later)):
        later[entry] = places[later[entry]]
        earlier_indptr[later[entry] + 1] += 1
    for place in range(len(places)):
        earlier_indptr[place + 1] += earlier_indptr[place]
    _transpose(later_indptr, later, earlier_indptr.copy(), earlier)
    _transpose(earlier_indptr, earlier, later_indptr.copy(), later)


@inline
def _transpose(indptr: np.ndarray, rows: np.ndarray, cursor: np.ndarray, out: np.ndarray) -> None:
    for place in range(len(indptr) - 1):
        for entry in range(indptr[place], indptr[place + 1]):
            out[cursor[rows[entry]]] = place
            cursor[rows[entry]] += 1
