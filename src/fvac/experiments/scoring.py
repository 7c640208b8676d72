"""Scoring policies for learning curves, outside the learner and its budget."""

import math
from dataclasses import dataclass
from typing import Any

from fvac.errors import FvacError
from fvac.learning.contract import Learner
from fvac.policies.policy import Policy
from fvac.problems.solve import solve
from fvac.simulators.contract import Problem

FEWEST_STEPS, MOST_STEPS = 1_000, 20_000  # for a value that cannot be computed exactly


@dataclass(frozen=True)
class Scorer:
    problem: Problem
    objective: str
    discount: float
    optimum: float | None = None  # known only if values can be computed exactly

    @classmethod
    def of(cls, problem: Problem, objective: str, discount: float) -> "Scorer":
        try:
            optimum = cls(problem, objective, discount).exact(None)
        except FvacError:  # it has no table, or too large a one
            optimum = None
        return cls(problem, objective, discount, optimum)

    @property
    def aim(self) -> dict[str, Any]:
        return {"objective": self.objective, "discount": self.discount}

    def exact(self, policy: Policy | None) -> float:
        return solve(self.problem, policy, quantity="reward", **self.aim).value

    def sampled(self, policy: Policy, steps: float, seed: int) -> Any:
        from fvac.experiments.evaluate import evaluate

        return evaluate(self.problem, policy, steps, seed + 1, workers=1, **self.aim)

    def value(self, policy: Policy, seed: int, steps: int = MOST_STEPS) -> float:
        """Exact if that is possible. A sample that meets no reward scores 0."""
        if self.optimum is not None:
            return self.exact(policy)
        sample = self.sampled(policy, min(max(steps, FEWEST_STEPS), MOST_STEPS), seed)
        return 0.0 if sample.unrewarded else sample.value

    def mark(self, row: dict[str, Any], learner: Learner, seed: int, growth: float) -> None:
        """Add a value to the row each time that the steps have grown by the factor `growth`."""
        ends = row["steps"] - row["taken"], row["steps"]
        if growth == 1 or len({int(math.log(steps + 1, growth)) for steps in ends}) > 1:
            policy = getattr(learner, "actor_policy", learner.policy)()
            row["value"] = self.value(policy, seed, row["steps"])
