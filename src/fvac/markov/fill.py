"""An order of elimination that fills in few entries: approximate minimum degree.

After Amestoy, Davis and Duff. Eliminating a node links all its neighbours to each other. That
*clique* is stored once, and stands in its members' lists for the links. (SuperLU's ordering cannot
be interrupted, and takes minutes on a well-connected graph that this one refuses in seconds.)
"""

from typing import NamedTuple

import numpy as np

from fvac.errors import FvacError
from fvac.jit import hot, inline
from fvac.markov.process import Graph

MAX_ENTRIES = 30_000_000  # about 1.2 GB of factors
MAX_OPERATIONS = 100_000_000_000  # under a minute
CHUNK = 100_000  # entries between two chances for Ctrl-C
HUB = 10  # a hub has over this many times the root of its block's size as neighbours, as in AMD
FREE, HELD, CLIQUE, MERGED = range(4)  # what a node is; held nodes go last in their block


class Nodes(NamedTuple):
    kinds: np.ndarray
    starts: np.ndarray  # a node lists its neighbours and cliques in links[start:stop]
    stops: np.ndarray
    links: np.ndarray
    ranks: np.ndarray  # the step at which it is eliminated
    marks: np.ndarray  # the last step that met it
    outside: np.ndarray  # for a clique, how many members are not in the newest clique


class Buckets(NamedTuple):
    """A ring of nodes for each degree. The ring of degree d hangs from the index `nodes + d`."""

    following: np.ndarray
    preceding: np.ndarray


def minimum_degree(
    moves: Graph, blocks: np.ndarray, last: np.ndarray, most_operations: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Order each block to end in the mask `last`. Return the ranks, and each step's clique."""
    size = len(last)
    kinds, stops, ranks, marks, outside, starts = np.zeros((6, size + 1), int)
    links = np.empty(2 * len(moves.indices), int)
    nodes = Nodes(kinds, starts, stops, links, ranks, marks, outside)
    _link(moves.indptr, moves.indices, blocks, nodes)
    marks[:] = -1
    buckets = Buckets(np.arange(2 * size + 2), np.arange(2 * size + 2))
    bounds = np.zeros(size + 1, int)  # a step's clique is members[bounds[step] : bounds[step + 1]]
    members = np.empty(8 * size + 1000, np.int32)  # a first guess, doubled as needed
    step = 0
    while step < size:
        if len(members) < bounds[step] + size:
            members = np.concatenate([members, members])
        step = _order(blocks, last, nodes, buckets, bounds, members, step)
        if bounds[step] > CHUNK:
            _require_room(np.diff(bounds[: step + 1]), size, most_operations)
    return ranks[:-1], bounds, members[: bounds[-1]]


def _require_room(cliques: np.ndarray, size: int, most_operations: float) -> None:
    """Refuse once the work so far, with what the newest clique implies, is too much."""
    newest = float(cliques[-1])
    entries = cliques.sum() + newest * (newest - 1) / 2
    operations = cliques @ cliques + newest**3 / 3
    if entries > MAX_ENTRIES or operations > most_operations:
        raise FvacError(
            f"The model is too large to solve exactly: eliminating its {size:,} states would "
            f"pass the limit of {MAX_ENTRIES:,} entries or {most_operations:.0e} operations."
        )


@hot
def _link(indptr: np.ndarray, indices: np.ndarray, blocks: np.ndarray, nodes: Nodes) -> None:
    """List each node's neighbours in its block, in either direction, once each."""
    _, starts, stops, links, _, marks, _ = nodes
    for block in range(len(blocks) - 1):
        first, stop = blocks[block], blocks[block + 1]
        for node in range(first, stop):
            for target in indices[indptr[node] : indptr[node + 1]]:
                if target >= first:
                    starts[node + 1] += 1
                    starts[target + 1] += 1
        for node in range(first, stop):
            stops[node] = starts[node]
            starts[node + 1] += starts[node]
        for node in range(first, stop):
            for target in indices[indptr[node] : indptr[node + 1]]:
                if target >= first:
                    links[stops[node]] = target
                    links[stops[target]] = node
                    stops[node] += 1
                    stops[target] += 1
        for node in range(first, stop):
            kept = starts[node]
            for other in links[starts[node] : stops[node]]:
                links[kept] = other
                kept += marks[other] != node + 1
                marks[other] = node + 1
            stops[node] = kept


@hot
def _order(
    blocks: np.ndarray,
    last: np.ndarray,
    nodes: Nodes,
    buckets: Buckets,
    bounds: np.ndarray,
    members: np.ndarray,
    step: int,
) -> int:
    """Eliminate from `step` on, for a chunk or until `members` is full; return the next step."""
    size = len(last)
    block = 0
    least = 0  # no node has a lower degree
    room = min(len(members) - size, bounds[step] + CHUNK)
    while step < size and bounds[step] <= room:
        while blocks[block + 1] <= step:
            block += 1
        first, stop = blocks[block], blocks[block + 1]
        if step == first:
            least = 0
            _begin_block(first, stop, last, nodes, buckets)
        while buckets.following[size + least] == size + least:
            least += 1
        pivot = buckets.following[size + least]
        _remove(buckets, pivot)
        bounds[step + 1] = _gather(pivot, step, first, stop, nodes, bounds, members)
        clique = members[bounds[step] : bounds[step + 1]]
        _count_outside(clique, step, nodes, bounds)
        for node in clique:
            if nodes.kinds[node] == FREE:
                degree = min(len(clique) - 1 + _prune(node, pivot, step, nodes), stop - step - 2)
                least = min(least, degree)
                _remove(buckets, node)
                _insert(buckets, node, size + degree)
        step += 1
    return step


@inline
def _begin_block(first: int, stop: int, last: np.ndarray, nodes: Nodes, buckets: Buckets) -> None:
    """Sort nodes by degree. Hubs are held, since updating their lists would take quadratic time."""
    final = -1
    size = stop - first
    for node in range(first, stop):
        degree = nodes.stops[node] - nodes.starts[node]
        if last[node] and final < 0:
            final = node
            degree = size + 1
            nodes.kinds[node] = HELD
        elif degree * degree > HUB * HUB * size:
            degree = size
            nodes.kinds[node] = HELD
        _insert(buckets, node, len(last) + degree)


@inline
def _gather(
    pivot: int,
    step: int,
    first: int,
    stop: int,
    nodes: Nodes,
    bounds: np.ndarray,
    members: np.ndarray,
) -> int:
    """Write the pivot's clique, which swallows the cliques that it was in; return where it ends."""
    kinds, starts, stops, links, ranks, marks, _ = nodes
    end = bounds[step]
    held = kinds[pivot] == HELD
    kinds[pivot] = CLIQUE
    ranks[pivot] = step
    marks[pivot] = step
    if held:
        for node in range(first, stop):
            if kinds[node] == HELD:
                members[end] = node
                end += 1
        return end
    for other in links[starts[pivot] : stops[pivot]]:
        if kinds[other] == CLIQUE:
            kinds[other] = MERGED
            for node in members[bounds[ranks[other]] : bounds[ranks[other] + 1]]:
                if marks[node] != step:
                    marks[node] = step
                    members[end] = node
                    end += 1
        elif kinds[other] != MERGED and marks[other] != step:
            marks[other] = step
            members[end] = other
            end += 1
    return end


@inline
def _count_outside(clique: np.ndarray, step: int, nodes: Nodes, bounds: np.ndarray) -> None:
    kinds, starts, stops, links, ranks, marks, outside = nodes
    for node in clique:
        if kinds[node] == FREE:
            for other in links[starts[node] : stops[node]]:
                if kinds[other] == CLIQUE and ranks[other] != step:
                    if marks[other] != step:
                        marks[other] = step
                        outside[other] = bounds[ranks[other] + 1] - bounds[ranks[other]]
                    outside[other] -= 1


@inline
def _prune(node: int, pivot: int, step: int, nodes: Nodes) -> int:
    """Put the pivot's clique in place of the links that it covers; bound the other neighbours."""
    kinds, starts, stops, links, _, marks, outside = nodes
    kept = starts[node]
    others = 0
    for other in links[starts[node] : stops[node]]:
        if other == pivot or kinds[other] == MERGED:
            continue
        if kinds[other] == CLIQUE or marks[other] != step:
            others += outside[other] if kinds[other] == CLIQUE else 1
            links[kept] = other
            kept += 1
    links[kept] = pivot
    stops[node] = kept + 1
    return others


@inline
def _insert(buckets: Buckets, node: int, ring: int) -> None:
    following, preceding = buckets
    following[node] = following[ring]
    preceding[node] = ring
    preceding[following[node]] = following[ring] = node


@inline
def _remove(buckets: Buckets, node: int) -> None:
    following, preceding = buckets
    following[preceding[node]], preceding[following[node]] = following[node], preceding[node]
