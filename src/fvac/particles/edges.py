"""Sums over the transitions between each pair of nodes, kept in a hash table."""

from typing import NamedTuple

import numpy as np

from fvac.jit import hot, inline

# A node is a cell's number + FIRST_CELL, or one of these two.
RESTART, UNLISTED, FIRST_CELL = 0, 1, 2

# A step adds x to the numerator of the quantity and y to its denominator. `count` weighs each step
# by its particle's share of the weight aimed at, and so do the sums of x, y and their products.
SUMS = ("count", "x", "y", "xx", "xy", "yy", "time")
EDGE = np.dtype([("source", np.int32), ("target", np.int32), *((name, float) for name in SUMS)])
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Edges(NamedTuple):
    buckets: np.ndarray  # 1 + the number of an entry, or 0
    entries: np.ndarray  # of EDGE, in the order met
    size: np.ndarray  # one item: the entries in use

    @property
    def used(self) -> np.ndarray:
        return self.entries[: self.size[0]]


def new_edges(least: int, old: np.ndarray) -> Edges:
    """A table with room for `least` entries, which starts with the `old` ones."""
    room = 1 << least.bit_length()
    edges = Edges(np.zeros(4 * room, np.int32), np.zeros(room, EDGE), np.zeros(1, np.int64))
    _list_all(edges, old)
    return edges


def merged(edges: np.ndarray) -> np.ndarray:
    """One entry for each pair of nodes, in order of source."""
    keys = edges["source"].astype(np.int64) << 32 | edges["target"]
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    total = edges[first]
    for name in SUMS:
        total[name] = np.bincount(group, edges[name], len(first))
    return total


@inline
def locate(edges: Edges, source: int, target: int) -> np.uint64:
    """The number of this pair's entry, which is added if it is new. There must be room."""
    mask = np.uint64(len(edges.buckets) - 1)
    bucket = (np.uint64(source << 32 | target) * _MULTIPLIER >> np.uint64(36)) & mask
    while edges.buckets[bucket]:
        number = np.uint64(edges.buckets[bucket] - 1)
        if edges.entries[number].source == source and edges.entries[number].target == target:
            return number
        bucket = (bucket + np.uint64(1)) & mask
    number = np.uint64(edges.size[0])
    edges.buckets[bucket] = edges.size[0] = edges.size[0] + 1
    edges.entries[number].source, edges.entries[number].target = source, target
    return number


@hot
def _list_all(edges: Edges, old: np.ndarray) -> None:
    for index in range(len(old)):
        edges.entries[locate(edges, old[index].source + 0, old[index].target)] = old[index]
