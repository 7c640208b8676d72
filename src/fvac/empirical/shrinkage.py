"""Empirical-Bayes shrinkage across cells in which an action does the same thing, as in a queue.

Where cells are whole numbers, or tuples of them, an outcome is a *move*: the difference of two
cells. A *family* is the pairs that have the same action and have shown the same moves. Its members'
probabilities p have a Dirichlet prior, with mean m and concentration α, so after n visits

    p = (n · frequency + α · m) / (n + α).

Both m and α are fitted to the members by moments (Mosimann, 1962).
"""

from collections.abc import Hashable, Sequence
from zlib import crc32

import numpy as np

from fvac.arrays import GOLDEN
from fvac.empirical.counts import END
from fvac.empirical.model import EmpiricalModel

_FACTOR = int(GOLDEN)


def positions(keys: Sequence[Hashable]) -> np.ndarray:
    """A hash of each key that is linear in its whole numbers, so that like moves stay alike."""
    return np.array([_fold(key, 0) for key in keys], np.uint64)


def shrink_across_cells(model: EmpiricalModel, positions: np.ndarray) -> np.ndarray:
    """Shrink the model's probabilities in place. Give each pair's visits plus pseudo-counts."""
    counts = model.visits.copy()
    widths = np.diff(model.indptr)
    pairs = np.flatnonzero(widths > 1)  # the others have nothing to shrink
    if len(pairs) < 2:
        return counts
    chosen = (widths > 1).repeat(widths)
    widths, visits = widths[pairs], counts.ravel()[pairs]
    cells, actions = np.divmod(pairs, counts.shape[1])
    targets = model.branches["target"][chosen]
    frequencies = model.branches["probability"][chosen]

    moves = _scramble(positions[targets] - positions[cells].repeat(widths))
    moves[targets == END] = 0
    signatures = np.add.reduceat(moves, widths.cumsum() - widths) + actions.astype(np.uint64)
    _, families = np.unique(signatures, return_inverse=True)
    _, outcomes = np.unique(_scramble(signatures).repeat(widths) + moves, return_inverse=True)

    weights = visits.repeat(widths)
    means = (np.bincount(outcomes, weights * frequencies) / np.bincount(outcomes, weights))[
        outcomes
    ]
    pearson = np.bincount(families.repeat(widths), weights * (frequencies - means) ** 2 / means)
    pseudo_counts = _concentrations(families, widths, visits, pearson)[families]
    shrinkage = pseudo_counts / (pseudo_counts + visits)
    model.branches["probability"][chosen] += shrinkage.repeat(widths) * (means - frequencies)
    counts.ravel()[pairs] += pseudo_counts
    return counts


def usual_targets(model: EmpiricalModel, positions: np.ndarray) -> np.ndarray:
    """By cell and action, the known cell that the action's commonest move would reach, or -1."""
    cells, actions = np.divmod(model.pairs, model.visits.shape[1])
    targets = model.branches["target"]
    moving = (targets != cells) & (targets != END)
    moves = (positions[targets] - positions[cells])[moving]
    actions = actions[moving]

    labels = _scramble(moves) + actions.astype(np.uint64)
    _, examples, counts = np.unique(labels, return_index=True, return_counts=True)
    rarest_first = examples[counts > 1][counts[counts > 1].argsort(kind="stable")]
    usual = np.zeros(model.visits.shape[1], np.uint64)
    usual[actions[rarest_first]] = moves[rarest_first]  # the last one stays

    wanted = positions[:, None] + usual
    order = positions.argsort()
    found = order[np.searchsorted(positions, wanted, sorter=order) % len(order)]
    return np.where((positions[found] == wanted) & (usual != 0), found, -1)


def _concentrations(
    families: np.ndarray, widths: np.ndarray, visits: np.ndarray, pearson: np.ndarray
) -> np.ndarray:
    """Each family's α, from its Pearson statistic, whose mean is freedom + slope / (α + 1).

    The statistic is raised by a standard deviation, so that only much agreement shrinks much.
    """
    members = np.bincount(families)
    total = np.bincount(families, visits)
    parameters = np.bincount(families, widths - 1) / members
    freedom = parameters * (members - 1)
    slope = parameters * (total - np.bincount(families, visits**2) / total) - freedom
    excess = np.maximum(pearson - freedom, 0) + np.sqrt(2 * freedom)
    return np.maximum(slope / np.maximum(excess, 1) - 1, 0)


def _fold(key: Hashable, position: int) -> int:
    if isinstance(key, tuple):
        for item in key:
            position = _fold(item, position)
        return position
    number = key if isinstance(key, int) else crc32(repr(key).encode())
    return (position * _FACTOR + number) % 2**64


def _scramble(numbers: np.ndarray) -> np.ndarray:
    for _ in range(2):
        numbers = (numbers + np.uint64(1)) * GOLDEN
        numbers ^= numbers >> np.uint64(32)
    return numbers
