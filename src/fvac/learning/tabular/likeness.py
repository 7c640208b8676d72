"""Sharing counts between cells in which an action does the same thing, as in a queue or a grid.

Where cells are whole numbers, or tuples of them, an outcome is a *move*: the difference of two
cells. A *family* is the pairs that have the same action and have shown the same moves. Each
member's probabilities are shrunk toward its family's, as far as the members' agreement warrants.
"""

from collections.abc import Hashable, Sequence
from zlib import crc32

import numpy as np

from fvac.learning.tabular.model import Empirical
from fvac.particles.experience import END

_ODD = 0x9E3779B97F4A7C15


def positions(keys: Sequence[Hashable]) -> np.ndarray:
    """A hash of each key that is linear in its whole numbers, so that like moves stay alike."""
    return np.array([_fold(key, 0) for key in keys], np.uint64)


def _fold(key: Hashable, position: int) -> int:
    if isinstance(key, tuple):
        for item in key:
            position = _fold(item, position)
        return position
    number = key if isinstance(key, int) else crc32(repr(key).encode())
    return (position * _ODD + number) % 2**64


def share_between_cells(model: Empirical, places: np.ndarray) -> np.ndarray:
    """Shrink the model's chances in place, and give what each pair's are now worth in trials.

    The family is a Dirichlet prior, whose mean and concentration are fitted to its members.
    """
    widths, worth = np.diff(model.bounds), model.visits.copy()
    random, pairs = (widths > 1).repeat(widths), np.flatnonzero(widths > 1)
    if len(pairs) < 2:
        return worth
    widths, trials = widths[pairs], worth.ravel()[pairs]
    cells, actions = np.divmod(pairs, worth.shape[1])
    targets, chances = model.branches["target"][random], model.branches["chance"][random]
    moves = _scramble(places[targets] - places[cells].repeat(widths))
    moves[targets == END] = 0
    signatures = np.add.reduceat(moves, widths.cumsum() - widths) + actions.astype(np.uint64)
    _, family = np.unique(signatures, return_inverse=True)
    _, kin = np.unique(_scramble(signatures).repeat(widths) + moves, return_inverse=True)
    each = trials.repeat(widths)
    shared = (np.bincount(kin, each * chances) / np.bincount(kin, each))[kin]
    misfit = np.bincount(family.repeat(widths), each * (chances - shared) ** 2 / shared)
    lent = _concentration(family, widths, trials, misfit)[family]
    model.branches["chance"][random] += (lent / (lent + trials)).repeat(widths) * (shared - chances)
    worth.ravel()[pairs] += lent
    return worth


def usual_targets(model: Empirical, places: np.ndarray) -> np.ndarray:
    """By cell and action, the known cell that the action's commonest move would reach, or -1."""
    pairs = np.arange(model.visits.size).repeat(np.diff(model.bounds))
    (cells, actions), targets = np.divmod(pairs, model.visits.shape[1]), model.branches["target"]
    moving = (targets != cells) & (targets != END)
    moves, actions = (places[targets] - places[cells])[moving], actions[moving]
    labels = _scramble(moves) + actions.astype(np.uint64)
    _, examples, counts = np.unique(labels, return_index=True, return_counts=True)
    rising = examples[counts > 1][counts[counts > 1].argsort(kind="stable")]
    usual = np.zeros(model.visits.shape[1], np.uint64)
    usual[actions[rising]] = moves[rising]  # the last one stays
    order, wanted = places.argsort(), places[:, None] + usual
    found = order[np.searchsorted(places, wanted, sorter=order) % len(order)]
    return np.where((places[found] == wanted) & (usual != 0), found, -1)


def _concentration(
    family: np.ndarray, widths: np.ndarray, trials: np.ndarray, misfit: np.ndarray
) -> np.ndarray:
    """Each family's worth in trials, by the moments of Pearson's statistic, `misfit`.

    The statistic is raised by a standard deviation, so that only much agreement lends much.
    """
    members, total = np.bincount(family), np.bincount(family, trials)
    free = np.bincount(family, widths - 1) / members
    degrees = free * (members - 1)
    slope = free * (total - np.bincount(family, trials**2) / total) - degrees
    excess = np.maximum(misfit - degrees, 0) + np.sqrt(2 * degrees)
    return np.maximum(slope / np.maximum(excess, 1) - 1, 0)


def _scramble(numbers: np.ndarray) -> np.ndarray:
    for _ in range(2):
        numbers = (numbers + np.uint64(1)) * np.uint64(_ODD)
        numbers ^= numbers >> np.uint64(32)
    return numbers
