"""Draws among outcomes whose probabilities are given.

A scripted selection is importance sampling: it takes outcome i with probability
q_i = max(p_i, FLOOR) / sum, where p_i > 0, and multiplies the step's likelihood ratio by p_i / q_i.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from fvac.draws.cursor import DRAWS, METHODS, RATIO, is_scripted
from fvac.draws.laws import SELECTION
from fvac.errors import FvacError
from fvac.jit import inline, jitable
from fvac.jit.steerable import cursor_of

FLOOR = 0.01

Probabilities: TypeAlias = Sequence[float] | np.ndarray


@inline
def floored(probability: float, floor: float) -> float:
    """What is impossible stays so."""
    return max(probability, floor) if probability > 0 else 0.0


@inline
def weigh_selection(rng: np.random.Generator, probability: float, proposed: float) -> None:
    """Account for the last draw, which was scripted and selected an outcome."""
    cursor = cursor_of(rng)
    cursor[RATIO] *= probability / proposed
    cursor[METHODS + int(cursor[DRAWS]) - 1] = SELECTION


@jitable
def select(rng: np.random.Generator, probabilities: Probabilities) -> int:
    """The index of one outcome, from one draw."""
    scripted = is_scripted(rng)
    floor = FLOOR if scripted else 0.0
    total = 0.0
    for probability in probabilities:
        total += floored(probability, floor)
    point = rng.random() * total
    index = 0
    passed = floored(probabilities[0], floor)
    while point >= passed and index + 1 < len(probabilities):
        index += 1
        passed += floored(probabilities[index], floor)
    if scripted:
        weigh_selection(rng, probabilities[index], floored(probabilities[index], floor) / total)
    return index


@jitable
def fill_multinomial(
    rng: np.random.Generator, n: int, pvals: Probabilities, counts: np.ndarray
) -> None:
    """As NumPy does: each count but the last is binomial, given those before it."""
    _require_multinomial(n, pvals)
    trials = n
    remaining = 1.0
    for index in range(len(pvals) - 1):
        chance = pvals[index] / remaining if pvals[index] < remaining else 1.0
        counts[index] = rng.binomial(trials, chance)
        trials -= counts[index]
        remaining -= pvals[index]
    counts[-1] = trials


@jitable
def _require_multinomial(n: int, pvals: Probabilities) -> None:
    if n < 0 or len(pvals) == 0:
        raise FvacError("rng.multinomial needs n >= 0, and at least one probability.")
    total = 0.0
    for probability in pvals:
        if not 0 <= probability <= 1:
            raise FvacError("rng.multinomial needs pvals between 0 and 1.")
        total += probability
    if total - pvals[-1] > 1 + 1e-12:
        raise FvacError("rng.multinomial needs pvals that sum to 1.")
