"""A run's value and interval so far, and whether they can be trusted."""

import math
from dataclasses import dataclass, field

import numpy as np

from fvac.estimation import diagnostics
from fvac.estimation.ensemble import WeightedEnsemble
from fvac.estimation.estimator import Estimator
from fvac.estimation.rounds import RatioEstimate, measured
from fvac.models.quantities import Amount

_NOTHING_BELOW = {
    Amount.TIME: "took no time",
    Amount.TALLY: "tallied nothing: pass tally= to outcome",
    Amount.EPISODES: "ended no episode",
}
_STRETCH = 1.5
_MISTAKES = {
    "probability": (
        " If it ends an episode, no time is spent in it: ask for the quantity 'hitting'."
    ),
    "reward": " For a probability, name an event.",
}


@dataclass(frozen=True)
class ConfidenceInterval:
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


def confidence_interval(run: Estimator) -> ConfidenceInterval:
    quantity = run.job.quantity
    least, most = quantity.bounds
    if not any(one.totals["absolute_sum"].any() for one in run.rounds):
        return ConfidenceInterval(math.nan, least, most, math.nan, _not_reached(run), unmet=True)
    ratio = measured(run.rounds)
    if quantity.reciprocal and not any(one.totals["denominator"].any() for one in run.rounds):
        return ConfidenceInterval(0.0, 0.0, 0.0, 0.0, None)  # the model starts in the event
    if math.isnan(ratio.value):
        what = _NOTHING_BELOW[quantity.denominator]
        return ConfidenceInterval(
            math.nan, least, most, math.nan, f"There is no ratio, as the model {what}."
        )
    if not ratio.scale:
        return _only_at_first(run, ratio)
    reason = diagnostics.about_run(run, ratio) if isinstance(run, WeightedEnsemble) else None
    value, (low, high) = ratio.value, _bounds(run, ratio)
    if quantity.reciprocal:
        value, low, high = 1 / value, 1 / high, 1 / low
    value, low, high = np.clip([value, low, high], least, most).tolist()
    relative = ratio.error / abs(ratio.value) if ratio.value else math.inf
    return ConfidenceInterval(value, low, high, relative, reason or diagnostics.about_sample(ratio))


def _bounds(run: Estimator, ratio: RatioEstimate) -> tuple[float, float]:
    """Coarse cells hide some ways to what is rare, which most runs then meet too seldom.

    So the interval reaches further: upward for a rare event, and otherwise both ways.
    """
    chain = run.survey.chain if isinstance(run, WeightedEnsemble) and run.began else None
    if chain is None or chain.nothing_is_rare:
        return ratio.bounds()
    low, high = ratio.bounds(_STRETCH)
    return ratio.bounds()[0] if run.job.quantity.is_of_event and ratio.value < 0.5 else low, high


def _not_reached(run: Estimator) -> str:
    what = "The event" if run.job.quantity.is_of_event else "A reward"
    text = f"{what} was not reached in {run.steps:,} steps"
    if isinstance(run, WeightedEnsemble) and run.survey.chain is not None:
        text += f", which found {len(run.survey.cells):,} cells, down to a probability of about "
        text += f"{run.survey.rarest:.0e}"
    text += f". Check that it can happen.{_MISTAKES.get(run.job.quantity.name, '')}"
    return f"{text} Otherwise allow more steps, or give a score that leads to it."


def _only_at_first(run: Estimator, ratio: RatioEstimate) -> ConfidenceInterval:
    """What is measured was met early on, but never since."""
    gone = (
        isinstance(run, WeightedEnsemble)
        and run.closed_classes == 1
        and run.chains_are_in_closed_classes
        and not ratio.rounds[0].pilot
    )
    reason = None if gone else "Too few repetitions: it was met only early on. Allow more steps."
    if run.job.quantity.reciprocal:
        return ConfidenceInterval(
            math.inf, float(ratio.totals["denominator"].sum()) / 3, math.inf, 0.0, reason
        )
    bound = (
        3
        * sum(one.totals["absolute_sum"].max() for one in run.rounds)
        / ratio.totals["denominator"].sum()
    )
    low = 0.0 if run.job.quantity.is_of_event else -float(bound)
    return ConfidenceInterval(0.0, low, float(bound), 0.0 if gone else math.inf, reason)
