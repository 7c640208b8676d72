"""An estimate while it goes, and its result."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any

from fvac.copying.audit import spendable
from fvac.copying.check import Check
from fvac.estimation.limits import History, Limits
from fvac.estimation.profile import distribution, levels
from fvac.estimation.run import Map, Run
from fvac.estimation.verdict import Verdict, judge
from fvac.files import write_csv, write_json
from fvac.paper.one_set import OneSetRun
from fvac.runs.display import Result
from fvac.runs.folder import HISTORY, RESULT

_ROW = "value", "low", "high", "rel_error", "reliable"
_TRIAL_ROOM = 700  # for each of the two rounds that find the speed


@dataclass(frozen=True)
class Estimate(Verdict, Result):
    problem: str
    quantity: str
    method: str
    steps: int  # simulator steps used, the pilot's and each reset included
    check_steps: int  # those of the check before the run, which are no part of the budget
    seconds: float = field(compare=False)
    notes: list[str]
    history: History = field(repr=False)  # one row for each round
    levels: list[dict[str, Any]] = field(repr=False)  # one row for each nested set, innermost first
    distribution: dict[Hashable, float] | None = field(repr=False)  # the share of time in each cell
    distribution_error: dict[Hashable, float] | None = field(repr=False)  # its standard error

    def summary(self) -> dict[str, Any]:
        names = "problem", "quantity", "method", *_ROW, "reason", "steps", "check_steps", "seconds"
        return {name: getattr(self, name) for name in (*names, "notes")}

    def rounded(self) -> list[str]:
        """The value and its bounds, with the digits that tell them apart."""
        digits = 2 + round(-math.log10(self.rel_error)) if 1e-15 < self.rel_error < 0.01 else 4
        return [f"{number:.{digits}g}" for number in (self.value, self.low, self.high)]

    def __str__(self) -> str:
        if not self.reached:
            return str(self.reason)
        value, low, high = self.rounded()
        text = f"{value} (95% interval {low} to {high}, {self.steps:,} steps)"
        return text if self.reliable else f"{text}. Not reliable. {self.reason}"


@dataclass
class Estimation:
    run: Run | OneSetRun
    quantity: str
    method: str
    check: Check
    history: History = field(default_factory=list)
    seconds: float = 0.0
    warm_up: float = 0.0  # the first round's seconds, which may be mostly compiling
    speed: float = 0.0  # the last round's steps a second

    def advance(self, limits: Limits, spread: Map) -> bool:
        """Run one round. False if a limit has been reached."""
        began, before, wanted = perf_counter(), self.run.steps, limits.wanted(self.history)
        if not (wanted and self.run.advance(self.room(limits), wanted, spread)):
            return False
        verdict, steps = judge(self.run), self.run.steps
        row = {name: getattr(verdict, name) for name in _ROW}
        row = {name: None if math.isnan(value) else value for name, value in row.items()}
        cells = len(self.run.known.cells) if isinstance(self.run, Run) else 0
        self.history.append({"round": len(self.history) + 1, "steps": steps, **row, "cells": cells})
        self.seconds += perf_counter() - began
        self.warm_up = self.warm_up or self.seconds
        self.speed = (steps - before) / (perf_counter() - began)
        return True

    def room(self, limits: Limits) -> float:
        """The steps that the budget and the time still allow."""
        budget = spendable(self.run.audit, limits.steps)
        in_time = math.inf
        if limits.seconds is not None:
            left = limits.seconds + self.warm_up - self.seconds
            in_time = self.speed * left if len(self.history) > 1 else _TRIAL_ROOM
        return min(math.inf if budget is None else budget - self.run.steps, in_time)

    def expected(self, limits: Limits) -> float | None:
        """The steps that the whole run is likely to take."""
        foreseen = limits.rel_error and self.history[-1]["reliable"]
        more = min(self.room(limits), limits.wanted(self.history) if foreseen else math.inf)
        return None if more == math.inf else self.run.steps + max(more, 0)

    def result(self) -> Estimate:
        run = self.run
        shares, errors = distribution(run) if isinstance(run, Run) and run.whole else (None, None)
        return Estimate(
            **vars(judge(run)),
            problem=run.job.problem.name,
            quantity=self.quantity,
            method=self.method,
            steps=run.steps,
            check_steps=self.check.steps,
            seconds=self.seconds,
            notes=list(self.check.notes),
            history=self.history,
            levels=levels(run) if isinstance(run, Run) else [],
            distribution=shares,
            distribution_error=errors,
        )

    def publish(self, folder: Path, finished: bool) -> None:
        estimate = self.result()
        write_csv(folder / HISTORY, self.history)
        details = {"levels": estimate.levels, "distribution": distribution_rows(estimate)}
        record = {"finished": finished, "summary": estimate.summary(), "details": details}
        write_json(folder / RESULT, record)


def distribution_rows(estimate: Estimate) -> list[dict[str, Any]]:
    errors = estimate.distribution_error or {}
    return [
        {"cell": cell, "share": share, "error": errors[cell]}
        for cell, share in (estimate.distribution or {}).items()
    ]
