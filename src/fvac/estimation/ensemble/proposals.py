"""Importance sampling of a step's draws.

Each draw is the quantile of a uniform number, or equally of a standard normal score z. A proposal
*tilts* each score by a mean θ, which suits rarity that builds up over many steps. And with
probability β it puts one draw on a *rung* of a ladder in its tails, which suits one rare jump:

    q / p = Π exp(θ z − θ² / 2) · (1 − Σ β + Σ over draws of β(rung) / P(rung) / exp(θ z − θ² / 2))
"""

import math
from typing import NamedTuple

import numpy as np

from fvac.draws.quantiles import standard_normal
from fvac.draws.tails import LEAST_TAIL
from fvac.empirical.counts import TransitionCounts, add
from fvac.engine.machine import Machine, generator
from fvac.jit import inline

STEERED_DRAWS = 16  # later ones in a step are plain
RUNGS = 32  # in each tail, each a factor of 8 below the last: down to 1e-30
FIRST_RUNG = 2.0**-8
_RUNG_BITS = 3
RUNG_TOPS = FIRST_RUNG * 2.0 ** (-_RUNG_BITS * np.arange(RUNGS))
OFF_LADDER = -1


class Proposals(NamedTuple):
    """Each array has a row for each proposal. The first is for the nodes without their own."""

    draws: np.ndarray  # how many it steers
    tilts: np.ndarray  # by draw
    ladders: np.ndarray  # by draw, tail and rung, flattened: the cumulative sums of β, from 0
    rungs: int  # in use; the last takes in all the rest of its tail

    @classmethod
    def none(cls) -> "Proposals":
        return cls(np.zeros(1, np.int64), np.zeros((1, 1)), np.zeros((1, 1)), 1)


def rung_probabilities(rungs: int) -> np.ndarray:
    return -np.diff(np.append(RUNG_TOPS[:rungs], 0))


@inline
def rung_of(tail: float) -> int:
    return (
        int(math.log2(FIRST_RUNG / abs(tail)) / _RUNG_BITS)
        if abs(tail) < FIRST_RUNG
        else OFF_LADDER
    )


@inline
def propose(
    machine: Machine, proposals: Proposals, which: int, script: np.ndarray, scores: np.ndarray
) -> None:
    """Fill a script, and its normal scores."""
    rng, ladder, rungs = generator(machine), proposals.ladders[which], proposals.rungs
    draws = proposals.draws[which]
    for draw in range(draws):
        scores[draw] = proposals.tilts[which, draw] + rng.standard_normal()
        tail = max(0.5 * math.erfc(abs(scores[draw]) / math.sqrt(2)), LEAST_TAIL)
        script[draw] = -tail if scores[draw] > 0 else tail
    point = rng.random()
    if point < ladder[2 * rungs * draws]:
        place = 0
        while ladder[place + 1] <= point:
            place += 1
        top, bottom = _edges(place % rungs, rungs)
        tail = top - (top - bottom) * rng.random()
        draw = place // (2 * rungs)
        script[draw] = -tail if place // rungs % 2 else tail
        scores[draw] = standard_normal(script[draw])


@inline
def likelihood_ratios(
    proposals: Proposals, which: int, script: np.ndarray, scores: np.ndarray
) -> tuple[float, float]:
    """p / q, and p over the tilted density alone, for the draws that a step has made."""
    ladder, rungs = proposals.ladders[which], proposals.rungs
    log_tilt, mixture = 0.0, 1 - ladder[2 * rungs * len(script)]
    for draw, score in enumerate(scores):
        tilt = proposals.tilts[which, draw]
        log_density = tilt * (score - tilt / 2)
        log_tilt += log_density
        rung = min(rung_of(script[draw]), rungs - 1)
        if rung != OFF_LADDER:
            place = (2 * draw + (score > 0)) * rungs + rung
            top, bottom = _edges(rung, rungs)
            mixture += (ladder[place + 1] - ladder[place]) / (top - bottom) * math.exp(-log_density)
    tilt_ratio = math.exp(-log_tilt)
    return tilt_ratio / mixture, tilt_ratio


@inline
def _edges(rung: int, rungs: int) -> tuple[float, float]:
    return RUNG_TOPS[rung], RUNG_TOPS[rung + 1] if rung + 1 < rungs else 0.0


# The "actions" under which a step is counted. Each has its own weight, "reward" and "time":
MOVE = 0  # w p / q, the numerator and the denominator
TRIAL = 1  # w, the numerator times p / q, and p / q
FIRST_SCORE = 2  # one for each draw: w p / q, its score and the numerator
FIRST_ON_LADDER = FIRST_SCORE + STEERED_DRAWS  # one for each draw, tail and rung: the same
ENTRIES_A_STEP = 2 + 2 * STEERED_DRAWS


@inline
def count_draws(
    counts: TransitionCounts,
    source: int,
    target: int,
    weight: float,
    numerator: float,
    script: np.ndarray,
    scores: np.ndarray,
) -> None:
    for draw, score in enumerate(scores):
        add(counts, source, FIRST_SCORE + draw, target, weight, score, numerator)
        rung = min(rung_of(script[draw]), RUNGS - 1)
        if rung != OFF_LADDER:
            action = FIRST_ON_LADDER + (2 * draw + (score > 0)) * RUNGS + rung
            add(counts, source, action, target, weight, score, numerator)
