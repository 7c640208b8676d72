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
    chain = follow(process, 1.0 * as_mask(process, actions))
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
        if (unbounded := analysis.timeless & (analysis.class_rewards.signs() > 0)).any():
            raise time_stops(analysis.solver, unbounded)
        likely, order, allowed = analysis.anchored, analysis.solver.states, process.allowed
        for gains in _gain_views(analysis):
            better = improver.improve(actions, process.allowed, order, gains)
            if not np.array_equal(better, actions) and seen[_key(better)] < 2:
                break
            allowed = allowed & (improver.advantages(gains).signs() >= 0)
            allowed |= as_mask(process, actions)
        else:
            rewards, views = excess(process.rewards, process.durations, analysis.gains), []
            for bias in _bias_views(analysis):
                better = improver.improve(actions, allowed, order, bias, rewards)
                if not seen[_key(better)]:
                    break
                views.append(improver.advantages(bias, rewards))
            else:
                return Solution(actions, analysis, np.where(allowed, _sharpest(views), -np.inf))
        actions = better


def _gain_views(analysis: Analysis) -> Iterator[Sum]:
    """The gains, measured from each level at which a difference may show. None if all agree."""
    shortfalls = analysis.shortfalls()
    if shortfalls.values.any():
        yield analysis.gains
        yield shortfalls
        nothing = np.zeros(len(shortfalls.values))
        yield from analysis.from_wells(analysis.gains, Sum(nothing, nothing))


def _bias_views(analysis: Analysis) -> Iterator[Sum]:
    yield analysis.bias
    yield from analysis.from_wells(analysis.bias, analysis.excess)


def _sharpest(views: list[Sum]) -> np.ndarray:
    """Each advantage from the view that has the least rounding error for it; ties are 0."""
    best = views[0]
    for view in views[1:]:
        best = Sum(*np.where(view.scales < best.scales, view, best))
    return np.where(best.signs() < 0, best.values, 0.0)


def _key(actions: np.ndarray) -> int:
    return hash(actions.tobytes())
