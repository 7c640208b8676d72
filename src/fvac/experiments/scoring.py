"""Scoring policies for learning curves, outside the learner and its budget."""

import math
from dataclasses import dataclass, replace
from typing import Self

from fvac.errors import FvacError
from fvac.estimation.estimate import estimate
from fvac.estimation.result import Estimate
from fvac.learning.task import Learner
from fvac.markov import evaluate
from fvac.markov.objective import Objective
from fvac.models.problem import Problem
from fvac.models.quantities import value_under
from fvac.models.tabulation import Tabulation
from fvac.policies.policy import Policy
from fvac.problems.solve import policy_on, settled_by
from fvac.runs.loop import Row

FEWEST_STEPS, MOST_STEPS = 1_000, 20_000  # for a value that cannot be computed exactly


@dataclass(frozen=True)
class Scorer:
    problem: Problem
    objective: Objective
    table: Tabulation | None = None  # with which values are exact
    optimum: float | None = None

    @classmethod
    def of(cls, problem: Problem, objective: Objective, most_states: int | None = None) -> Self:
        if most_states and (problem.states or 0) > most_states:
            return cls(problem, objective)
        try:
            table = problem.tabulate(most_states)
            scorer = cls(problem, settled_by(table, objective), table)
            return replace(scorer, optimum=scorer.exact(None))
        except FvacError:  # it has no table, or too large a one
            return cls(problem, objective)

    def exact(self, policy: Policy | None) -> float:
        assert self.table is not None
        probabilities = policy_on(self.table, self.problem, policy, self.objective)
        return evaluate(self.table.model, probabilities, self.objective).value

    def sampled(self, policy: Policy, steps: float, seed: int) -> Estimate:
        quantity = value_under(self.objective)
        return estimate(self.problem, steps, seed + 1, policy=policy, quantity=quantity, workers=1)

    def value(self, policy: Policy, seed: int, steps: int = MOST_STEPS) -> float:
        """Exact if that is possible. A sample that meets no reward scores 0."""
        if self.optimum is not None:
            return self.exact(policy)
        sample = self.sampled(policy, min(max(steps, FEWEST_STEPS), MOST_STEPS), seed)
        return 0.0 if sample.unmet else sample.value

    def mark(self, row: Row, learner: Learner, seed: int, growth: float) -> None:
        """Add a value to the row each time that the steps have grown by the factor `growth`."""
        before, after = row["steps"] - row["taken"], row["steps"]
        if growth == 1 or int(math.log(before + 1, growth)) < int(math.log(after + 1, growth)):
            row["value"] = self.value(learner.actor_policy(), seed, row["steps"])
