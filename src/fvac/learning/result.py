"""A training run while it goes, and its result."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fvac.copying.audit import spendable
from fvac.copying.check import Check
from fvac.files import write_csv, write_json
from fvac.learning.contract import Learner, Task
from fvac.models.spaces import Spaces
from fvac.policies.policy import Policy
from fvac.policies.text import policy_text
from fvac.runs.display import Result
from fvac.runs.folder import HISTORY, POLICY, RESULT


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
    history: list[dict[str, Any]] = field(repr=False)  # one row for each iteration
    observations: list[Any] = field(repr=False)  # one from each cell that was seen
    details: dict[str, Any] = field(repr=False)  # what the method shows of its work, for plots

    def summary(self) -> dict[str, Any]:
        names = "problem", "method", "objective", "steps", "check_steps", "seconds", "notes"
        return {name: getattr(self, name) for name in names}


@dataclass
class _InSpaces:
    learner: Learner
    spaces: Spaces

    def __getattr__(self, name: str) -> Any:
        return getattr(self.learner, name)

    def policy(self) -> Policy:
        policy = self.learner.policy()
        policy.spaces = self.spaces
        return policy


@dataclass
class TrainingRun:
    task: Task
    learner: Learner
    method: str
    check: Check
    history: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0.0
    spent: list[int | None] = field(default_factory=list)  # the budgets that it has finished

    def iterate(self, budget: int | None) -> bool:
        if budget in self.spent:
            return False
        began = time.perf_counter()
        self.task.steps = spendable(self.task.engine.audit, budget)
        row = self.learner.iterate()
        self.seconds += time.perf_counter() - began
        if row is None:
            self.spent.append(budget)
        else:
            number, steps = len(self.history) + 1, self.task.engine.steps
            taken = steps - (self.history[-1]["steps"] if self.history else 0)
            self.history.append({"iteration": number, "steps": steps, "taken": taken, **row})
        return row is not None

    def shown_learner(self) -> Any:
        """The learner for a callback, whose policies give actions in the simulator's own space."""
        spaces = self.task.engine.problem.spaces
        return self.learner if spaces is None else _InSpaces(self.learner, spaces)

    def result(self) -> Training:
        engine, policy = self.task.engine, self.learner.policy()
        policy.spaces = engine.problem.spaces
        return Training(
            problem=engine.problem.name,
            method=self.method,
            objective=self.task.objective,
            steps=engine.steps,
            check_steps=self.check.steps,
            seconds=self.seconds,
            notes=[*self.check.notes, *self.learner.notes()],
            policy=policy,
            history=self.history,
            observations=engine.cells.observations,
            details=getattr(self.learner, "details", dict)(),
        )

    def publish(self, folder: Path, finished: bool) -> None:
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
