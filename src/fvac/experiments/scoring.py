"""Scoring policies for learning curves, outside the learner and its budget."""

import math
from dataclasses import dataclass, replace
from typing import Any

import fvac
from fvac.errors import FvacError
from fvac.learning.contract import Learner
from fvac.markov import evaluate
from fvac.models.problem import Problem
from fvac.models.tabulation import Tabulation
from fvac.policies.policy import Policy
from fvac.problems.solve import _aim, policy_on

FEWEST_STEPS, MOST_STEPS = 1_000, 20_000  # for a value that cannot be computed exactly


@dataclass(frozen=True)
class Scorer:
    problem: Problem
    objective: str
    discount: float
    table: Tabulation | None = None  # with which values are exact
    optimum: float | None = None

    @classmethod
    def of(
        cls, problem: Problem, objective: str, discount: float, most_states: int | None = None
    ) -> "Scorer":
        if most_states and (problem.states or 0) > most_states:
            return cls(problem, objective, discount)
        try:
            scorer = cls(problem, objective, discount, problem.tabulate(most_states))
            return replace(scorer, optimum=scorer.exact(None))
        except FvacError:  # it has no table, or too large a one
            return cls(problem, objective, discount)

    def exact(self, policy: Policy | None) -> float:
        assert self.table is not None
        aim = self.objective, self.discount
        probabilities = policy_on(self.table, self.problem, policy, *aim)
        return evaluate(self.table.model, probabilities, _aim(*aim)).value

    def sampled(self, policy: Policy, steps: float, seed: int) -> Any:
        aim: dict[str, Any] = {"objective": self.objective, "discount": self.discount}
        return fvac.evaluate(self.problem, policy, steps, seed + 1, workers=1, **aim)

    def value(self, policy: Policy, seed: int, steps: int = MOST_STEPS) -> float:
        """Exact if that is possible. A sample that meets no reward scores 0."""
        if self.optimum is not None:
            return self.exact(policy)
        sample = self.sampled(policy, min(max(steps, FEWEST_STEPS), MOST_STEPS), seed)
        return 0.0 if sample.unmet else sample.value

    def mark(self, row: dict[str, Any], learner: Learner, seed: int, growth: float) -> None:
        """Add a value to the row each time that the steps have grown by the factor `growth`."""
        ends = row["steps"] - row["taken"], row["steps"]
        if growth == 1 or len({int(math.log(steps + 1, growth)) for steps in ends}) > 1:
            policy = getattr(learner, "actor_policy", learner.policy)()
            row["value"] = self.value(policy, seed, row["steps"])
