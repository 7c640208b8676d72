"""A training run while it goes, and its result."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fvac.copying.audit import Audit
from fvac.copying.check import Check
from fvac.files import write_csv, write_json
from fvac.learning.task import Learner, Task
from fvac.observations import Observation
from fvac.policies.policy import Policy
from fvac.policies.text import policy_text
from fvac.runs.budget import Budget
from fvac.runs.display import Result
from fvac.runs.folder import HISTORY, POLICY, RESULT
from fvac.runs.loop import Row, Run


@dataclass(frozen=True)
class Training(Result):
    problem: str
    method: str
    objective: str
    steps: int  # simulator steps used, each reset counted as one
    check_steps: int  # those of the check before the run, which are no part of the budget
    seconds: float
    notes: list[str]
    policy: Policy = field(repr=False)
    history: list[Row] = field(repr=False)  # one row for each iteration
    observations: list[Observation] = field(repr=False)  # one from each cell that was seen
    details: dict[str, Any] = field(repr=False)  # what the method shows of its work, for plots

    def summary(self) -> dict[str, object]:
        names = "problem", "method", "objective", "steps", "check_steps", "seconds", "notes"
        return {name: getattr(self, name) for name in names}


class TrainingRun(Run):
    def __init__(self, task: Task, learner: Learner, method: str, check: Check) -> None:
        super().__init__(check)
        self.task = task
        self.learner = learner
        self.method = method

    @property
    def steps(self) -> int:
        return self.task.engine.steps

    @property
    def audit(self) -> Audit | None:
        return self.task.engine.audit

    def iterate(self, budget: Budget) -> Row | None:
        self.task.budget = budget
        row = self.learner.iterate()
        if row is None:
            return None
        taken = self.steps - (self.history[-1]["steps"] if self.history else 0)
        return {"iteration": len(self.history) + 1, "steps": self.steps, "taken": taken, **row}

    def result(self) -> Training:
        engine = self.task.engine
        return Training(
            problem=engine.problem.name,
            method=self.method,
            objective=self.task.objective.name,
            steps=self.steps,
            check_steps=self.check.steps,
            seconds=self.clock.seconds,
            notes=[*self.check.notes, *self.learner.notes()],
            policy=self.learner.policy(),
            history=self.history,
            observations=engine.cells.observations,
            details=self.learner.details(),
        )

    def publish(self, folder: Path, *, finished: bool) -> None:
        training = self.result()
        write_csv(folder / HISTORY, self.history)
        training.policy.save(folder / POLICY)
        record = {
            "finished": finished,
            "summary": training.summary(),
            "policy": policy_text(self.task.engine.problem, training.policy, training.observations),
            "details": training.details,
        }
        write_json(folder / RESULT, record)
