"""An estimate while it goes."""

import math
from dataclasses import replace
from pathlib import Path

from fvac.copying.audit import Audit
from fvac.copying.check import Check
from fvac.estimation.confidence import confidence_interval
from fvac.estimation.estimator import Allowance, Estimator
from fvac.estimation.result import INTERVAL_FIELDS, Estimate, distribution_rows
from fvac.estimation.stopping import steps_wanted
from fvac.estimation.workers import Workers
from fvac.files import write_csv, write_json
from fvac.models.quantities import value_under
from fvac.runs.budget import Budget
from fvac.runs.folder import HISTORY, RESULT
from fvac.runs.loop import Row, Run

_NO_END = (
    "No episode was seen to end, so this is the reward per unit of time. "
    "Pass objective= to say otherwise."
)


class EstimationRun(Run):
    """An iteration is a round of the estimator."""

    def __init__(self, estimator: Estimator, method: str, workers: Workers, check: Check) -> None:
        super().__init__(check)
        self.estimator = estimator
        self.method = method
        self.workers = workers
        self.earlier_steps = 0  # those spent by estimators that gave way to this one
        estimator.audit = check.audit()
        self._settle_objective(episode_ended=check.episode_ended)

    @property
    def steps(self) -> int:
        return self.earlier_steps + self.estimator.steps

    @property
    def audit(self) -> Audit | None:
        return self.estimator.audit

    def iterate(self, budget: Budget) -> Row | None:
        allowance = Allowance(
            room=budget.room(self.steps, self.clock),
            wanted=steps_wanted(budget, self.history),
            left=budget.foreseen(self.steps, self.clock),
        )
        if not allowance.wanted:
            return None
        advanced = self.estimator.advance(allowance, self.workers)
        if self.estimator.successor is not None:
            self._go_on_with(self.estimator.successor)
        elif not advanced:
            return None
        self._settle_objective(episode_ended=self.estimator.episodes > 0)
        estimator = self.estimator
        interval = confidence_interval(estimator.measurement(), estimator.job.quantity, self.steps)
        row: Row = {"round": len(self.history) + 1, "steps": self.steps}
        for name in INTERVAL_FIELDS:
            value = getattr(interval, name)
            row[name] = None if math.isnan(value) else value
        row["cells"] = estimator.cells
        return row

    def steps_expected(self, budget: Budget) -> float | None:
        """Those that the whole run is likely to take, if that can be told."""
        more = budget.room(self.steps, self.clock)
        if budget.rel_error is not None and self.history[-1]["reliable"]:
            more = min(more, steps_wanted(budget, self.history))
        return None if more == math.inf else self.steps + max(more, 0)

    def result(self) -> Estimate:
        estimator = self.estimator
        quantity = estimator.job.quantity
        measurement = estimator.measurement()
        shares, errors = estimator.distribution() if quantity.by_cell else (None, None)
        notes = list(self.check.notes)
        if quantity.objective is not None and quantity.objective.provisional:
            notes.append(_NO_END)
        return Estimate(
            **vars(confidence_interval(measurement, quantity, self.steps)),
            problem=estimator.job.problem.name,
            quantity=quantity.name,
            method=self.method,
            steps=self.steps,
            check_steps=self.check.steps,
            seconds=self.clock.seconds,
            notes=notes,
            diagnostics=measurement.diagnostics,
            ruled_out=measurement.ruled_out,
            not_ruled_out=measurement.not_ruled_out,
            history=self.history,
            levels=estimator.levels(),
            distribution=shares,
            distribution_error=errors,
        )

    def publish(self, folder: Path, *, finished: bool) -> None:
        estimate = self.result()
        write_csv(folder / HISTORY, self.history)
        details = {
            "diagnostics": vars(estimate.diagnostics),
            "levels": estimate.levels,
            "distribution": distribution_rows(estimate),
        }
        record = {"finished": finished, "summary": estimate.summary(), "details": details}
        write_json(folder / RESULT, record)

    def _settle_objective(self, *, episode_ended: bool) -> None:
        """If a policy's value turns out to be that of an episode, start again on that."""
        old = self.estimator
        objective = old.job.quantity.objective
        if objective is None or not (objective.provisional and episode_ended):
            return
        quantity = value_under(objective.settled(episode_ended=True))
        self._go_on_with(type(old)(replace(old.job, quantity=quantity), old.seed))

    def _go_on_with(self, estimator: Estimator) -> None:
        self.earlier_steps += self.estimator.steps
        estimator.audit = self.estimator.audit
        self.estimator = estimator
