"""From a measurement to a 95% interval, and whether it can be trusted."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from fvac.estimation.measurement import Measurement, rounding
from fvac.models.quantities import Amount, Quantity

MOST_BIAS = 0.03
LEAST_FREEDOM = 5
MOST_DRIFT = 3
LEAST_RELAXATIONS = 5
LEAST_SETTLING = 1
WIDEST = 0.3  # the largest relative standard error that is itself estimated well enough

_MORE = "Allow more steps."
_NOTHING_BELOW = {
    Amount.TIME: "took no time",
    Amount.TALLY: "tallied nothing: pass tally= to outcome",
    Amount.EPISODES: "ended no episode",
}
_ENDS_EPISODE = " If it ends an episode, no time is spent in it: ask for the quantity 'hitting'."
_MISTAKES = {"probability": _ENDS_EPISODE, "reward": " For a probability, name an event."}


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


def confidence_interval(found: Measurement, quantity: Quantity, steps: int) -> ConfidenceInterval:
    least, most = quantity.bounds
    if not found.met:
        reason = _not_reached(quantity, steps)
        return ConfidenceInterval(math.nan, least, most, math.nan, reason, unmet=True)
    if math.isnan(found.ratio):
        if quantity.reciprocal:  # it starts in the event
            return ConfidenceInterval(0.0, 0.0, 0.0, 0.0, None)
        reason = f"There is no ratio, as the model {_NOTHING_BELOW[quantity.denominator]}."
        return ConfidenceInterval(math.nan, least, most, math.nan, reason)
    numbers = np.array([found.ratio, *_bounds(found)]).clip(0 if quantity.is_of_event else -np.inf)
    if quantity.reciprocal:
        with np.errstate(divide="ignore"):
            numbers = 1 / numbers[[0, 2, 1]]
    value, low, high = numbers.clip(least, most).tolist()
    relative = found.error / abs(found.ratio) if found.ratio else math.inf if found.error else 0.0
    return ConfidenceInterval(value, low, high, relative, _doubt(found))


def _bounds(found: Measurement) -> tuple[float, float]:
    """Student's. A sum of terms of one sign is skewed, so its interval is made on a log scale."""
    ratio = found.ratio
    reach = float(stdtrit(found.diagnostics.freedom, 0.975)) * found.error
    reach += rounding(ratio, found.scale)
    if not (found.one_sign and ratio):
        return ratio - reach, ratio + reach
    factor = math.exp(min(reach / abs(ratio), 100))
    low, high = sorted((ratio / factor, ratio * factor))
    return low, high


def _doubt(found: Measurement) -> str | None:
    diagnostics = found.diagnostics
    if diagnostics.bias > MOST_BIAS:
        return (
            "What is unexplored could still matter. Allow more steps or, if the model never comes "
            "back from some states, ask for the time to the event."
        )
    if diagnostics.settling < LEAST_SETTLING:
        return f"Too few steps since something new was found: more may be still to come. {_MORE}"
    if diagnostics.relaxations < LEAST_RELAXATIONS:
        return f"The repetitions are too short for a model that mixes this slowly. {_MORE}"
    if diagnostics.drift > MOST_DRIFT:
        return f"The repetitions disagree: the model has not reached its long run. {_MORE}"
    if diagnostics.freedom < LEAST_FREEDOM or found.error > WIDEST * found.scale:
        return f"Too few repetitions decide the error, so large outcomes may be missing. {_MORE}"
    return None


def _not_reached(quantity: Quantity, steps: int) -> str:
    what = "The event" if quantity.is_of_event else "A reward"
    return (
        f"{what} was not reached in {steps:,} steps. Check that it can happen."
        f"{_MISTAKES.get(quantity.name, '')} Otherwise allow more steps, or show how near it is "
        "with fvac.above, fvac.below or a score."
    )
