"""The order in which states are eliminated, and the entries that eliminating them fills in.

The states fall into blocks, the strongly connected components. A block leads only to earlier
blocks, so each is eliminated on its own. Kernels number the states by their *place* in the order.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, diags_array

from fvac.errors import FvacError
from fvac.exact.process import Graph
from fvac.jit import kernel

MAX_ENTRIES = 30_000_000  # about 1.2 GB
MAX_OPERATIONS = 100_000_000_000  # about a minute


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
    """Order the states that `roots` lead to. Those in the mask `last` end their blocks."""
    states, blocks, block_of = _components(moves.bounds, moves.targets, roots)
    if last is not None:
        states = states[np.argsort(2 * block_of + last[states], kind="stable")]
    placed = Graph(*_renumber(*moves, states))
    # Searching for a better order costs about as much as this much fill.
    pattern = _pattern(placed, block_of, 10_000 + 4 * len(placed.targets))
    if pattern is None:
        rank = _minimum_degree(placed, block_of)
        if last is not None:
            rank[last[states]] += 2 * len(states)
        states = states[np.lexsort((rank, block_of))]
        placed = Graph(*_renumber(*moves, states))
        pattern = _pattern(placed, block_of, MAX_ENTRIES)
    if pattern is None:
        raise FvacError(
            f"The model is too large to solve exactly: eliminating its {len(states):,} states "
            f"would pass the limit of {MAX_ENTRIES:,} entries or {MAX_OPERATIONS:.0e} operations."
        )
    return Layout(states, blocks, placed, pattern)


def _minimum_degree(moves: Graph, block_of: np.ndarray) -> np.ndarray:
    """Each place's rank in SuperLU's minimum-degree order. Hubs, which slow it, come last."""
    from scipy.sparse.linalg import spilu  # slow to import, and small models do without it

    size = len(block_of)
    sources, targets = np.repeat(np.arange(size), np.diff(moves.bounds)), moves.targets
    inner = block_of[sources] == block_of[targets]
    sources, targets = sources[inner], targets[inner]
    degrees = np.bincount(sources, minlength=size) + np.bincount(targets, minlength=size)
    ranked = (degrees > 0) & (degrees <= 10 * size**0.5)
    rank = np.full(size, size)
    if count := int(ranked.sum()):
        index, kept = np.cumsum(ranked, dtype=np.int32) - 1, ranked[sources] & ranked[targets]
        links = np.full(kept.sum(), 1e-12), (index[sources[kept]], index[targets[kept]])
        matrix = (coo_array(links, shape=(count, count)) + diags_array(np.ones(count))).tocsc()
        # SciPy gives the order only with a factorization, so ask for one that drops every entry.
        rank[ranked] = spilu(
            matrix, 1.0, 1, permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True}
        ).perm_c
    return rank


def _pattern(moves: Graph, block_of: np.ndarray, limit: int) -> Pattern | None:
    """The filled pattern, or None as soon as it passes `limit` entries or `MAX_OPERATIONS`."""
    links = _links(moves.bounds, moves.targets, block_of)
    earlier_bounds, later_bounds = np.zeros((2, len(block_of) + 1), int)
    nothing = np.empty(0, np.int32)
    if not _fill(*links, earlier_bounds[1:], later_bounds[1:], nothing, limit, MAX_OPERATIONS):
        return None
    earlier_bounds, later_bounds = earlier_bounds.cumsum(), later_bounds.cumsum()
    earlier, later = np.empty((2, later_bounds[-1]), np.int32)
    _fill(*links, earlier_bounds.copy(), later_bounds.copy(), later, limit, MAX_OPERATIONS)
    _transpose(later_bounds, later, earlier_bounds.copy(), earlier)
    return Pattern(earlier_bounds, earlier, later_bounds, later)


@kernel
def _components(
    bounds: np.ndarray, targets: np.ndarray, roots: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Tarjan's algorithm: the states in order, the blocks' bounds, and each place's block."""
    size = len(bounds) - 1
    found, low, cursor = np.empty(size, np.int64), np.empty(size, np.int64), bounds.copy()
    path, waiting = np.empty(size, np.int64), np.empty(size, np.int64)
    states, block_of = np.empty(size, np.int64), np.empty(size, np.int64)
    blocks = np.empty(size + 1, np.int64)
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
                    states[placed], block_of[placed] = waiting[height], count
                    low[waiting[height]] = size
                    placed += 1
                count += 1
                blocks[count] = placed
    return states[:placed], blocks[: count + 1], block_of[:placed]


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
def _links(
    bounds: np.ndarray, targets: np.ndarray, block_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Linked lists of each place's earlier neighbours in its block, in either direction."""
    heads = np.empty(len(block_of), np.int64)
    following, neighbours = np.empty(len(targets), np.int64), np.empty(len(targets), np.int64)
    for place in range(len(heads)):
        heads[place] = -1
    for place in range(len(heads)):
        for edge in range(bounds[place], bounds[place + 1]):
            if block_of[targets[edge]] == block_of[place]:
                owner, neighbours[edge] = max(place, targets[edge]), min(place, targets[edge])
                following[edge], heads[owner] = heads[owner], edge
    return heads, following, neighbours


@kernel
def _fill(
    heads: np.ndarray,
    following: np.ndarray,
    neighbours: np.ndarray,
    earlier_counts: np.ndarray,
    later_counts: np.ndarray,
    later: np.ndarray,
    max_entries: int,
    max_operations: int,
) -> bool:
    """Count the entries by climbing the elimination tree; list them too if `later` has room."""
    parent, seen = np.empty(len(heads), np.int64), np.empty(len(heads), np.int64)
    entries = operations = 0
    for place in range(len(heads)):
        parent[place], seen[place], edge = -1, place, heads[place]
        while edge >= 0:
            other, edge = neighbours[edge], following[edge]
            while seen[other] != place:
                if len(later):
                    later[later_counts[other]] = place
                else:
                    entries, operations = entries + 1, operations + 2 * later_counts[other]
                later_counts[other] += 1
                earlier_counts[place] += 1
                if parent[other] < 0:
                    parent[other] = place
                seen[other], other = place, parent[other]
        if entries > max_entries or operations > max_operations:
            return False
    return True


@kernel
def _transpose(bounds: np.ndarray, rows: np.ndarray, cursor: np.ndarray, out: np.ndarray) -> None:
    for place in range(len(bounds) - 1):
        for entry in range(bounds[place], bounds[place + 1]):
            out[cursor[rows[entry]]] = place
            cursor[rows[entry]] += 1
