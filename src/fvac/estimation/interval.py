"""From the rounds of a run to a ratio and its standard error."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from fvac.particles.nested import TOTAL

_BURN_IN = 0.1  # the share of the steps that is left out, at least


@dataclass(frozen=True)
class Round:
    began: int  # the steps before it
    steps: int
    totals: np.ndarray  # of TOTAL, one for each independent chain
    pilot: bool = False  # whether it only served to find the way
    lost_weight: float = 0.0  # of the particles that were cut off,
    lost_value: float = 0.0  # and what the model says that they would have added
    times: np.ndarray | None = None  # the weighted time at each node


@dataclass(frozen=True)
class Pooled:
    """The numerators of all chains and rounds, over their denominators."""

    rounds: list[Round]
    totals: np.ndarray  # for each chain
    value: float
    scale: float  # the like ratio of absolute values: 0 if nothing was met
    residuals: np.ndarray  # each chain's part in the error
    within: float  # the standard error that the chains' differences suggest
    between: float  # and that which the rounds' do

    @property
    def drifting(self) -> bool:
        return self.between > 2 * self.within + 1e-12 * self.scale

    @property
    def error(self) -> float:
        return self.between if self.drifting else self.within

    @property
    def freedom(self) -> float:
        """The error's degrees of freedom, fewer if the tails are heavy (Satterthwaite's rule)."""
        if self.drifting:
            return len(self.rounds) - 1
        count, squares = len(self.residuals), (self.residuals / (self.within or 1)) ** 2
        excess = (squares @ squares) / (squares.sum() ** 2 or 1) - 1 / count
        return 2 / max(excess, 2 / (count - 1))

    def bounds(self) -> tuple[float, float]:
        """95%. A sum of terms of one sign is skewed, so its interval is made on a log scale."""
        reach = float(stdtrit(self.freedom, 0.975)) * self.error + 1e-12 * self.scale
        one_sign = abs(self.totals["x"].sum()) >= self.totals["size"].sum() * (1 - 1e-9)
        if not (one_sign and self.value):
            return self.value - reach, self.value + reach
        factor = math.exp(min(reach / abs(self.value), 100))
        low, high = sorted((self.value / factor, self.value * factor))
        return low, high


def measured(rounds: list[Round]) -> Pooled:
    """Pool the rounds after the pilot and a burn-in; only their later half if they drift."""
    end = rounds[-1].began + rounds[-1].steps
    counted = [one for one in rounds if not one.pilot]
    counted = counted or [one for one in rounds if one.began + one.steps > end / 2]
    counted = [one for one in counted if one.began >= _BURN_IN * end] or counted
    pooled = pool(counted)
    later = [one for one in counted if 2 * one.began >= counted[0].began + end - one.steps]
    return pool(later) if pooled.drifting and len(later) > 1 else pooled


def pool(rounds: list[Round]) -> Pooled:
    table = np.array([one.totals for one in rounds])
    totals = np.zeros(table.shape[1], TOTAL)
    for name in ("x", "y", "size", "drift"):
        totals[name] = table[name].sum(axis=0)
    below = totals["y"].sum() or math.nan
    above = table["x"] + table["drift"]
    if above.sum() * table["x"].sum() <= 0 and abs(table["x"].sum()) >= table["size"].sum() / 2:
        above = table["x"]  # too few steps for the control variate to keep the sign
    value = float(above.sum() / below)
    residuals = (above - value * table["y"]) / below
    scale, between = float(totals["size"].sum() / below), spread(residuals.sum(axis=1))
    # Whole chains allow for their memory. Their pieces are more, so seldom agree by chance.
    within = max(spread(residuals.sum(axis=0)), spread(residuals.ravel()))
    return Pooled(rounds, totals, value, scale, residuals.sum(axis=0), within, between)


def spread(residuals: np.ndarray) -> float:
    """The standard error of a sum of independent terms, from their deviations."""
    count = len(residuals)
    return math.hypot(*residuals.tolist()) * math.sqrt(count / (count - 1)) if count > 1 else 0.0
