"""A run's value and interval so far, and whether they can be trusted."""

import math
from dataclasses import dataclass, field

import numpy as np

from fvac.estimation import doubts
from fvac.estimation.interval import Pooled, measured
from fvac.estimation.run import Run
from fvac.paper.one_set import OneSetRun
from fvac.particles.nested import ARRIVALS, HITS, OCCUPANCY, RATIO, RETURN, REWARD

_RANGES = {OCCUPANCY: (0.0, 1.0), HITS: (0.0, 1.0), ARRIVALS: (0.0, math.inf)}
_NOTHING_BELOW = {
    RATIO: "tallied nothing: pass tally= to outcome",
    RETURN: "ended no episode",
    HITS: "ended no episode",
}
_STRETCH = 1.5
_MISTAKES = {
    OCCUPANCY: " If it ends an episode, no time is spent in it: ask for the quantity 'hitting'.",
    REWARD: " For a probability, name an event.",
}


@dataclass(frozen=True)
class Verdict:
    """The value is NaN if the event, or any reward, was not reached."""

    value: float
    low: float  # the 95% interval
    high: float
    rel_error: float  # the standard error over the size of the value
    reason: str | None  # why the interval cannot be trusted, and what to do
    unmet: bool = field(default=False, kw_only=True, repr=False)  # no event or reward at all

    @property
    def reliable(self) -> bool:
        return self.reason is None

    @property
    def reached(self) -> bool:
        return not math.isnan(self.value)


def judge(run: Run | OneSetRun) -> Verdict:
    measure = run.job.measure
    least, most = _RANGES.get(measure, (-math.inf, math.inf))
    if not any(one.totals["size"].any() for one in run.rounds):
        return Verdict(math.nan, least, most, math.nan, _not_reached(run), unmet=True)
    pooled = measured(run.rounds)
    if measure == ARRIVALS and not any(one.totals["y"].any() for one in run.rounds):
        return Verdict(0.0, 0.0, 0.0, 0.0, None)  # the model starts in the event
    if math.isnan(pooled.value):
        what = _NOTHING_BELOW.get(measure, "took no time")
        return Verdict(math.nan, least, most, math.nan, f"There is no ratio, as the model {what}.")
    if not pooled.scale:
        return _only_at_first(run, pooled)
    reason = isinstance(run, Run) and doubts.about_run(run, pooled)
    value, (low, high) = pooled.value, _bounds(run, pooled)
    if measure == ARRIVALS:
        value, low, high = 1 / value, 1 / high, 1 / low
    value, low, high = np.clip([value, low, high], least, most).tolist()
    relative = pooled.error / abs(pooled.value) if pooled.value else math.inf
    return Verdict(value, low, high, relative, reason or doubts.about_sample(pooled))


def _bounds(run: Run | OneSetRun, pooled: Pooled) -> tuple[float, float]:
    """Coarse cells hide some ways to what is rare, which most runs then meet too seldom.

    So the interval reaches further: upward for a rare event, and otherwise both ways.
    """
    model = run.known.model if isinstance(run, Run) and run.began else None
    if model is None or model.ordinary:
        return pooled.bounds()
    low, high = pooled.bounds(_STRETCH)
    return pooled.bounds()[0] if run.job.measure in _RANGES and pooled.value < 0.5 else low, high


def _not_reached(run: Run | OneSetRun) -> str:
    what = "The event" if run.job.measure in _RANGES else "A reward"
    text = f"{what} was not reached in {run.steps:,} steps"
    if isinstance(run, Run) and run.known.model is not None:
        text += f", which found {len(run.known.cells):,} cells, down to a probability of about "
        text += f"{run.known.rarest:.0e}"
    text += f". Check that it can happen.{_MISTAKES.get(run.job.measure, '')}"
    return f"{text} Otherwise allow more steps, or give a score that leads to it."


def _only_at_first(run: Run | OneSetRun, pooled: Pooled) -> Verdict:
    """What is measured was met early on, but never since."""
    gone = isinstance(run, Run) and run.traps == 1 and run.trapped and not pooled.rounds[0].pilot
    reason = None if gone else "Too few repetitions: it was met only early on. Allow more steps."
    if run.job.measure == ARRIVALS:
        return Verdict(math.inf, float(pooled.totals["y"].sum()) / 3, math.inf, 0.0, reason)
    bound = 3 * sum(one.totals["size"].max() for one in run.rounds) / pooled.totals["y"].sum()
    low = 0.0 if run.job.measure in _RANGES else -float(bound)
    return Verdict(0.0, low, float(bound), 0.0 if gone else math.inf, reason)
