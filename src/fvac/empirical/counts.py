"""Weighted counts of transitions, by cell, action and target. An estimate has one action.

Each entry also holds the weighted means and co-moments of its steps' reward and time, updated as
by West (1979), and merged as by Chan, Golub and LeVeque (1979). For an estimate, reward and time
are the quantity's numerator and denominator.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fvac.arrays import GOLDEN
from fvac.jit import hot, inline

END = -1  # the target of a step that ends its episode

ENTRY = np.dtype(
    [
        ("source", np.int32),
        ("action", np.int32),
        ("target", np.int32),
        ("weight", float),
        ("reward", float),
        ("time", float),
        # Weighted sums of products of deviations. The reward's are in units of `scale`, a power
        # of 2, since their squares could overflow.
        ("scale", float),
        ("reward_reward", float),
        ("reward_time", float),
        ("time_time", float),
    ],
    align=True,
)
_BUCKETS_PER_ENTRY = 4


class TransitionCounts(NamedTuple):
    """A hash table with linear probing. Compiled drivers `add` to it while it has `room`."""

    buckets: np.ndarray  # 1 + the number of an entry, or 0
    entries: np.ndarray  # of ENTRY, in the order met
    size: np.ndarray  # one item: the entries in use

    @property
    def used(self) -> np.ndarray:
        return self.entries[: self.size[0]]

    def with_room(self, more: int) -> "TransitionCounts":
        """The same counts, with room for `more` entries."""
        return self if room(self) >= more else merged([self.used], more)


def new_counts(least: int = 0) -> TransitionCounts:
    """An empty table, with room for more than `least` entries."""
    size = 1 << int(least).bit_length()
    buckets = np.zeros(_BUCKETS_PER_ENTRY * size, np.int32)
    return TransitionCounts(buckets, np.zeros(size, ENTRY), np.zeros(1, np.int64))


def merged(parts: Sequence[np.ndarray], more: int = 0) -> TransitionCounts:
    """The counts in some arrays of entries, added up, with room for `more` entries."""
    total = new_counts(sum(map(len, parts)) + more)
    for entries in parts:
        _merge(total, entries)
    return total


@inline
def room(counts: TransitionCounts) -> int:
    return len(counts.entries) - counts.size[0]


@inline
def add(
    counts: TransitionCounts,
    source: int,
    action: int,
    target: int,
    weight: float,
    reward: float,
    time: float,
) -> np.uint64:
    """Count a step with a positive weight, and give its entry's number."""
    number = _locate(counts, source, action, target)
    entry = counts.entries[number]
    before = entry.weight
    entry.weight += weight
    share = weight / entry.weight
    reward_change, time_change = reward - entry.reward, time - entry.time
    entry.reward += share * reward_change
    entry.time += share * time_change
    entry.time_time += before * share * time_change * time_change
    if reward_change and before:
        _widen_scale(counts, number, abs(reward_change))
        scaled = reward_change / entry.scale
        entry.reward_reward += before * share * scaled * scaled
        entry.reward_time += before * share * scaled * time_change
    return number


@inline
def _widen_scale(counts: TransitionCounts, number: np.uint64, least: float) -> None:
    entry = counts.entries[number]
    if least > entry.scale:
        scale = 2.0 ** np.ceil(math.log2(least))
        shrinkage = entry.scale / scale
        entry.scale = scale
        entry.reward_reward *= shrinkage * shrinkage
        entry.reward_time *= shrinkage


@inline
def _locate(counts: TransitionCounts, source: int, action: int, target: int) -> np.uint64:
    """The number of this transition's entry, which is made if it is new."""
    mask = np.uint64(len(counts.buckets) - 1)
    code = (np.uint64(source) * GOLDEN + np.uint64(action << 32) + np.uint64(target)) * GOLDEN
    bucket = (code >> np.uint64(36)) & mask
    while counts.buckets[bucket]:
        number = np.uint64(counts.buckets[bucket] - 1)
        entry = counts.entries[number]
        if entry.source == source and entry.target == target and entry.action == action:
            return number
        bucket = (bucket + np.uint64(1)) & mask
    number = np.uint64(counts.size[0])
    counts.buckets[bucket] = counts.size[0] = counts.size[0] + 1
    entry = counts.entries[number]
    entry.source, entry.action, entry.target = source, action, target
    return number


@hot
def _merge(counts: TransitionCounts, parts: np.ndarray) -> None:
    """A part counts as one step at its means, and then brings its own deviations."""
    for part in parts:
        source, action, target = np.int64(part.source), np.int64(part.action), np.int64(part.target)
        number = add(counts, source, action, target, part.weight, part.reward, part.time)  # type: ignore[arg-type]
        entry = counts.entries[number]
        entry.time_time += part.time_time
        if part.scale:
            _widen_scale(counts, number, part.scale)
            shrinkage = part.scale / entry.scale
            entry.reward_reward += part.reward_reward * shrinkage * shrinkage
            entry.reward_time += part.reward_time * shrinkage
