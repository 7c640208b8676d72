"""From the rounds of a run to a ratio and its standard error."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fvac.estimation.confidence import LEAST_FREEDOM
from fvac.estimation.measurement import Diagnostics, Measurement, rounding

_BURN_IN = 0.1  # the share of the steps that is left out, at least
_QUIET = 1e-3  # a relative error so small that its own shape does not matter
_PERSISTENT = 0.7

# A chain's weighted sums, with those of its particles. The third is of the numerators' sizes.
TOTAL = np.dtype(
    [(name, float) for name in ("numerator", "denominator", "absolute_sum", "control_variate")]
)


@dataclass(frozen=True)
class Round:
    began: int  # the steps before it
    steps: int
    totals: np.ndarray  # of TOTAL, one for each independent chain
    pilot: bool = False  # whether it only served to find the way
    lost_value: float = 0.0  # what the particles that were cut off would have added, by importance
    times: np.ndarray | None = None  # the weighted time at each node


@dataclass(frozen=True)
class RatioEstimate:
    """The numerators of all chains and rounds, over their denominators."""

    rounds: list[Round]
    totals: np.ndarray  # a row for each round, a column for each chain
    value: float
    scale: float  # the like ratio of absolute values: 0 if nothing was met
    pieces: np.ndarray  # each one's part in the error
    within: float  # the standard error that the chains' differences suggest
    between: float  # and that which the rounds' do

    @property
    def residuals(self) -> np.ndarray:
        """Each chain's part in the error, in standard errors."""
        return self.pieces.sum(axis=0) / (self.within or 1)

    @property
    def drifting(self) -> bool:
        return self.between > 2 * self.within + rounding(self.value, self.scale)

    @property
    def error(self) -> float:
        return self.between if self.drifting else self.within

    @property
    def freedom(self) -> float:
        """The error's degrees of freedom, fewer if the tails are heavy (Satterthwaite's rule)."""
        if self.drifting:
            return len(self.rounds) - 1
        count, squares = len(self.residuals), self.residuals**2
        excess = (squares @ squares) / (squares.sum() ** 2 or 1) - 1 / count
        return 2 / max(excess, 2 / (count - 1))

    @property
    def persistence(self) -> float:
        """Near 1 if the chains differ by much more than each one varies from round to round."""
        if len(self.rounds) < 4 or not self.within:
            return 0.0
        ceiling = np.linalg.norm(self.pieces / self.within, axis=1).sum() ** 2
        return float(self.residuals @ self.residuals / ceiling)


def measurement_of(rounds: list[Round]) -> Measurement:
    """With the diagnostics that the repetitions' totals alone can give."""
    if not any(one.totals["absolute_sum"].any() for one in rounds):
        return Measurement()
    ratio = measured(rounds)
    if math.isnan(ratio.value):
        return Measurement(met=True)
    totals = ratio.totals
    hits = np.count_nonzero(totals["absolute_sum"].sum(axis=0))
    diagnostics = Diagnostics(settling=0.0 if ratio.rounds[0].pilot or not hits else math.inf)
    if ratio.error > _QUIET * ratio.scale or hits < totals.shape[1]:
        diagnostics = replace(
            diagnostics,
            freedom=max(min(ratio.freedom, hits / 2), 1),
            drift=ratio.between / (ratio.within or math.inf),
            relaxations=1.0 if ratio.persistence > _PERSISTENT else math.inf,
        )
    else:
        diagnostics = replace(diagnostics, freedom=max(ratio.freedom, LEAST_FREEDOM))
    sizes = totals["absolute_sum"].sum()
    return Measurement(
        ratio=ratio.value,
        scale=max(ratio.scale, abs(ratio.value)),
        error=ratio.error,
        one_sign=bool(abs(totals["numerator"].sum()) >= sizes * (1 - 1e-9)),
        met=True,
        diagnostics=diagnostics,
    )


def time_shares(rounds: list[Round], nodes: int) -> tuple[np.ndarray, list[float]]:
    """By node, with standard errors from the rounds' differences."""
    counted = measured(rounds).rounds if rounds else []
    kept = [one.times for one in counted if one.times is not None]
    times = np.zeros((len(kept), nodes))
    for row, by_node in zip(times, kept, strict=True):
        row[: len(by_node)] = by_node
    total = times.sum() or 1.0
    shares = times.sum(axis=0) / total
    residuals = (times - times.sum(axis=1, keepdims=True) * shares) / total
    return shares, list(map(spread, residuals.T))


def measured(rounds: list[Round]) -> RatioEstimate:
    """Pool the rounds after the pilot and a burn-in; only their later half if they drift."""
    end = rounds[-1].began + rounds[-1].steps
    counted = [one for one in rounds if not one.pilot]
    counted = counted or [one for one in rounds if one.began + one.steps > end / 2]
    counted = [one for one in counted if one.began >= _BURN_IN * end] or counted
    ratio = pool(counted)
    later = [one for one in counted if 2 * one.began >= counted[0].began + end - one.steps]
    return pool(later) if ratio.drifting and len(later) > 1 else ratio


def pool(rounds: list[Round]) -> RatioEstimate:
    """With the control variate, unless it is so poor as to flip the sign or double the error."""
    plain, corrected = _pool(rounds, corrected=False), _pool(rounds, corrected=True)
    flipped = corrected.value * plain.value <= 0 and abs(plain.value) >= plain.scale / 2
    return plain if flipped or corrected.error > 2 * max(plain.within, plain.between) else corrected


def _pool(rounds: list[Round], *, corrected: bool) -> RatioEstimate:
    table = np.array([one.totals for one in rounds], rounds[0].totals.dtype)
    below = table["denominator"].sum() or math.nan
    above = table["numerator"] + table["control_variate"] if corrected else table["numerator"]
    value, scale = float(above.sum() / below), float(table["absolute_sum"].sum() / below)
    pieces = (above - value * table["denominator"]) / below
    # Whole chains allow for their memory. Their pieces are more, so seldom agree by chance.
    within = max(spread(pieces.sum(axis=0)), spread(pieces.ravel()))
    return RatioEstimate(rounds, table, value, scale, pieces, within, spread(pieces.sum(axis=1)))


def spread(residuals: np.ndarray) -> float:
    """The standard error of a sum of independent terms, from their deviations."""
    count = len(residuals)
    return math.hypot(*residuals.tolist()) * math.sqrt(count / (count - 1)) if count > 1 else 0.0
