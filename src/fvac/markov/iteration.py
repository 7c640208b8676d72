"""Howard's policy iteration for any number of recurrent classes: first the gain, then the bias."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fvac.markov.chains import Analysis, Sum, excess, time_stops
from fvac.markov.improvement import Improver
from fvac.markov.process import Process, follow


class Solution(NamedTuple):
    actions: np.ndarray
    analysis: Analysis
    advantages: np.ndarray


def analyse(process: Process, actions: np.ndarray, likely: np.ndarray | None = None) -> Analysis:
    chain = follow(process, as_mask(process, actions).astype(float))
    return Analysis(chain, np.arange(len(actions)), likely)


def as_mask(process: Process, actions: np.ndarray) -> np.ndarray:
    return actions[:, None] == np.arange(process.allowed.shape[1])


def iterate(process: Process, improver: Improver, actions: np.ndarray) -> Solution:
    """Improve `actions` until nothing improves them by more than rounding error.

    In exact arithmetic no policy comes twice. Should rounding lead back to one, only a step that
    restores the gain may go there, and only once, so the loop ends.
    """
    seen: Counter[int] = Counter()
    likely = None
    while True:
        seen[_key(actions)] += 1
        analysis = analyse(process, actions, likely)
        unbounded = analysis.timeless & (analysis.class_rewards.signs() > 0)
        if unbounded.any():
            raise time_stops(analysis.solver, unbounded)
        likely = analysis.anchored
        order = analysis.solver.states
        allowed = process.allowed
        for gains in _gains_by_level(analysis):
            better = improver.improve(actions, process.allowed, order, gains)
            if not np.array_equal(better, actions) and seen[_key(better)] < 2:
                break
            allowed = allowed & (improver.advantages(gains).signs() >= 0)
            allowed |= as_mask(process, actions)
        else:
            rewards = excess(process.rewards, process.durations, analysis.gains)
            advantages = []
            for bias in _biases_by_level(analysis):
                better = improver.improve(actions, allowed, order, bias, rewards)
                if not seen[_key(better)]:
                    break
                advantages.append(improver.advantages(bias, rewards))
            else:
                sharpest = np.where(allowed, _sharpest(advantages), -np.inf)
                return Solution(actions, analysis, sharpest)
        actions = better


def _gains_by_level(analysis: Analysis) -> Iterator[Sum]:
    """The gains, measured from each level at which a difference may show. None if all agree."""
    shortfalls = analysis.shortfalls()
    if shortfalls.values.any():
        yield analysis.gains
        yield shortfalls
        nothing = np.zeros(len(shortfalls.values))
        yield from analysis.from_wells(analysis.gains, Sum(nothing, nothing))


def _biases_by_level(analysis: Analysis) -> Iterator[Sum]:
    yield analysis.bias
    yield from analysis.from_wells(analysis.bias, analysis.excess)


def _sharpest(advantages: list[Sum]) -> np.ndarray:
    """Of several measurements of each advantage, that with the least rounding error. Ties are 0."""
    best = advantages[0]
    for other in advantages[1:]:
        best = Sum(*np.where(other.scales < best.scales, other, best))
    return np.where(best.signs() < 0, best.values, 0.0)


def _key(actions: np.ndarray) -> int:
    return hash(actions.tobytes())
