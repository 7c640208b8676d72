"""The result of an estimate."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field

from fvac.estimation.confidence import ConfidenceInterval
from fvac.estimation.measurement import Diagnostics
from fvac.runs.display import Result
from fvac.runs.loop import Row

INTERVAL_FIELDS = "value", "low", "high", "rel_error", "reliable"


@dataclass(frozen=True)
class Estimate(ConfidenceInterval, Result):
    problem: str
    quantity: str
    method: str
    steps: int  # simulator steps used, the pilot's and each reset included
    check_steps: int  # those of the check before the run, which are no part of the budget
    seconds: float = field(compare=False)
    notes: list[str]
    diagnostics: Diagnostics = field(repr=False)  # the numbers that decide `reliable`
    ruled_out: list[str] = field(repr=False)
    not_ruled_out: list[str] = field(repr=False)
    history: list[Row] = field(repr=False)  # one row for each round
    levels: list[Row] = field(repr=False)  # one row for each nested set, innermost first
    distribution: dict[Hashable, float] | None = field(repr=False)  # the share of time in each cell
    distribution_error: dict[Hashable, float] | None = field(repr=False)  # its standard error

    def summary(self) -> dict[str, object]:
        costs = "steps", "check_steps", "seconds"
        names = "problem", "quantity", "method", *INTERVAL_FIELDS, "reason", *costs, "notes"
        return {name: getattr(self, name) for name in (*names, "ruled_out", "not_ruled_out")}

    def rounded(self) -> list[str]:
        """The value and its bounds, with the digits that tell them apart."""
        reach = (self.high - self.low) / 4 / abs(self.value or 1)
        digits = 2 + round(-math.log10(reach)) if self.rel_error and 0 < reach < 0.01 else 4
        return [f"{number:.{digits}g}" for number in (self.value, self.low, self.high)]

    def __str__(self) -> str:
        if not self.reached:
            return str(self.reason)
        value, low, high = self.rounded()
        text = f"{value} (95% interval {low} to {high}, {self.steps:,} steps)"
        return text if self.reliable else f"{text}. Not reliable. {self.reason}"


def distribution_rows(estimate: Estimate) -> list[Row]:
    errors = estimate.distribution_error or {}
    return [
        {"cell": cell, "share": share, "error": errors[cell]}
        for cell, share in (estimate.distribution or {}).items()
    ]
