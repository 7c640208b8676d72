"""A bounded table of the labels that Python gave to a compiled simulator's observations."""

from typing import NamedTuple

import numpy as np

from fvac.jit import inline

_MAX_ENTRIES, _MAX_WORDS = 2**18, 2**23
_CELL, _EVENT, _KEY = 0, 1, 2
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Memo(NamedTuple):
    """A hash table with linear probing, emptied whenever it is full."""

    buckets: np.ndarray  # 1 + the number of an entry, or 0; the last item counts the entries
    entries: np.ndarray  # cell, event, then the words of the key
    choices: np.ndarray  # each entry's action probabilities


def new_memo(key_words: int, actions: int) -> Memo:
    size = min(_MAX_ENTRIES, _MAX_WORDS // (_KEY + key_words + actions)) if key_words else 0
    return Memo(
        np.zeros((2 * _MAX_ENTRIES if size else 0) + 1, np.int32),
        np.empty((size, _KEY + key_words), np.int64),
        np.empty((size, actions)),
    )


@inline
def _bucket(memo: Memo, keys: np.ndarray, slot: int) -> int:
    """The bucket that holds the key at the end of the slot's row, or that it would go in."""
    words = memo.entries.shape[1] - _KEY
    first = keys.shape[1] - words
    code = np.uint64(0)
    for word in range(words):
        code = (code + np.uint64(keys[slot, np.uint64(first + word)])) * _MULTIPLIER
        code ^= code >> np.uint64(32)
    bucket = np.int64(code) & (2 * _MAX_ENTRIES - 1)
    while memo.buckets[bucket]:
        entry, word = np.uint64(memo.buckets[bucket] - 1), 0
        while memo.entries[entry, np.uint64(_KEY + word)] == keys[slot, np.uint64(first + word)]:
            word += 1
            if word == words:
                return bucket  # type: ignore[return-value]
        bucket = (bucket + 1) & (2 * _MAX_ENTRIES - 1)
    return bucket  # type: ignore[return-value]


@inline
def recall(memo: Memo, keys: np.ndarray, slots: np.ndarray, choices: np.ndarray, slot: int) -> bool:
    """Label the slot, if its observation is known."""
    entry = memo.buckets[_bucket(memo, keys, slot)] - 1
    if entry < 0:
        return False
    slots[slot].cell, slots[slot].event = memo.entries[entry, _CELL], memo.entries[entry, _EVENT]
    if choices.shape[1] > 1:
        for action in range(choices.shape[1]):
            choices[slot, action] = memo.choices[entry, action]
    return True


@inline
def remember(
    memo: Memo, keys: np.ndarray, slots: np.ndarray, choices: np.ndarray, slot: int
) -> None:
    if memo.buckets[-1] == len(memo.entries):
        for bucket in range(len(memo.buckets)):
            memo.buckets[bucket] = 0
    bucket, entry = _bucket(memo, keys, slot), memo.buckets[-1]
    if memo.buckets[bucket]:
        return
    memo.buckets[bucket] = memo.buckets[-1] = entry + 1
    memo.entries[entry, _CELL], memo.entries[entry, _EVENT] = slots[slot].cell, slots[slot].event
    for back in range(1, memo.entries.shape[1] - _KEY + 1):
        memo.entries[entry, -back] = keys[slot, -back]
    for action in range(choices.shape[1]):
        memo.choices[entry, action] = choices[slot, action]
