"""Importance sampling of a step's draws.

Each draw is the quantile of a uniform number, or equally of a standard normal score z. A proposal
*tilts* each score by a mean θ, which suits rarity that builds up over many steps. And with
probability β it puts one draw on a *rung* of a ladder in its tails, which suits one rare jump:

    q / p = Π exp(θ z − θ² / 2) · (1 − Σ β + Σ over draws of β(rung) / P(rung) / exp(θ z − θ² / 2))
"""

import math
from typing import NamedTuple

import numpy as np

from fvac.draws.special import ndtri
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
    return int(math.log2(FIRST_RUNG / abs(tail)) / _RUNG_BITS) if abs(tail) < FIRST_RUNG else OFF_LADDER


@inline
def propose(
    machine: Machine, proposals: Proposals, which: int, script: np.ndarray, scores: np.ndarray
) -> tuple[float, float]:
    """Fill a script and its normal scores. Give p / q, and p over the tilted density alone."""
    rng, ladder, rungs = generator(machine), proposals.ladders[which], proposals.rungs
    places = 2 * rungs * proposals.draws[which]
    point, chosen = rng.random(), OFF_LADDER
    if point < ladder[places]:
        chosen = np.searchsorted(ladder[: places + 1], point, "right") - 1
    log_tilt, mixture = 0.0, 1 - ladder[places]
    for draw in range(proposals.draws[which]):
        tilt = proposals.tilts[which, draw]
        if chosen >= 0 and draw == chosen // (2 * rungs):
            top, bottom = _edges(chosen % rungs, rungs)
            tail = top - (top - bottom) * rng.random()
            score = -ndtri(tail) if chosen // rungs % 2 else ndtri(tail)
        else:
            score = tilt + rng.standard_normal()
            tail = 0.5 * math.erfc(abs(score) / math.sqrt(2))
        script[draw], scores[draw] = -tail if score > 0 else tail, score
        log_density = tilt * (score - tilt / 2)
        log_tilt += log_density
        if tail < FIRST_RUNG:
            rung = min(rung_of(tail), rungs - 1)
            place = (2 * draw + (score > 0)) * rungs + rung
            top, bottom = _edges(rung, rungs)
            mixture += (ladder[place + 1] - ladder[place]) / (top - bottom) * math.exp(-log_density)
    tilt_ratio = math.exp(-log_tilt)
    return tilt_ratio / mixture, tilt_ratio


@inline
def _edges(rung: int, rungs: int) -> tuple[float, float]:
    return RUNG_TOPS[rung], RUNG_TOPS[rung + 1] if rung + 1 < rungs else 0.0
