"""A bounded table of the labels that Python gave to a compiled simulator's observations."""

from typing import NamedTuple

import numpy as np

from fvac.arrays import GOLDEN
from fvac.jit import inline

_MAX_ENTRIES, _MAX_WORDS = 2**18, 2**23
_BUCKETS = 2 * _MAX_ENTRIES
_CELL, _EVENT, _KEY = 0, 1, 2  # an entry's columns


class Memo(NamedTuple):
    """A hash table with linear probing, emptied whenever it is full.

    A slot's key is the last words of its row of `keys`. Indices are unsigned in the inner loops,
    which spares a test for negative ones.
    """

    buckets: np.ndarray  # 1 + the number of an entry, or 0; the last item counts the entries
    entries: np.ndarray  # cell, event, then the words of the key
    action_probabilities: np.ndarray  # for each entry


def new_memo(key_words: int, actions: int) -> Memo:
    size = min(_MAX_ENTRIES, _MAX_WORDS // (_KEY + key_words + actions)) if key_words else 0
    return Memo(
        buckets=np.zeros(_BUCKETS + 1 if size else 1, np.int32),
        entries=np.empty((size, _KEY + key_words), np.int64),
        action_probabilities=np.empty((size, actions)),
    )


@inline
def recall(
    memo: Memo, keys: np.ndarray, records: np.ndarray, probabilities: np.ndarray, slot: int
) -> bool:
    """Label the slot, if its key is known."""
    entry = memo.buckets[_bucket(memo, keys, slot)] - 1
    if entry < 0:
        return False
    records[slot].cell = memo.entries[entry, _CELL]
    records[slot].event = memo.entries[entry, _EVENT] != 0
    if probabilities.shape[1] > 1:
        for action in range(probabilities.shape[1]):
            probabilities[slot, action] = memo.action_probabilities[entry, action]
    return True


@inline
def remember(
    memo: Memo, keys: np.ndarray, records: np.ndarray, probabilities: np.ndarray, slot: int
) -> None:
    if memo.buckets[-1] == len(memo.entries):
        for bucket in range(len(memo.buckets)):
            memo.buckets[bucket] = 0
    bucket = _bucket(memo, keys, slot)
    if memo.buckets[bucket]:
        return
    entry = memo.buckets[-1]
    memo.buckets[bucket] = memo.buckets[-1] = entry + 1
    memo.entries[entry, _CELL] = records[slot].cell
    memo.entries[entry, _EVENT] = records[slot].event
    for back in range(1, memo.entries.shape[1] - _KEY + 1):
        memo.entries[entry, -back] = keys[slot, -back]
    for action in range(probabilities.shape[1]):
        memo.action_probabilities[entry, action] = probabilities[slot, action]


@inline
def _bucket(memo: Memo, keys: np.ndarray, slot: int) -> int:
    """The bucket that holds the slot's key, or that it would go in."""
    words = memo.entries.shape[1] - _KEY
    first = keys.shape[1] - words
    code = np.uint64(0)
    for word in range(words):
        code = (code + np.uint64(keys[slot, np.uint64(first + word)])) * GOLDEN
        code ^= code >> np.uint64(32)
    bucket: int = np.int64(code) & (_BUCKETS - 1)  # type: ignore[assignment]
    while memo.buckets[bucket]:
        entry = np.uint64(memo.buckets[bucket] - 1)
        word = 0
        while memo.entries[entry, np.uint64(_KEY + word)] == keys[slot, np.uint64(first + word)]:
            word += 1
            if word == words:
                return bucket
        bucket = (bucket + 1) & (_BUCKETS - 1)
    return bucket
