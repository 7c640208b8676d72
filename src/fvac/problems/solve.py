"""`fvac.solve`: exact answers for a problem that has a transition table."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fvac.errors import FvacError, require_choice
from fvac.exact import OBJECTIVES, evaluate, mean_time_to, optimize
from fvac.policies.policy import action_probabilities
from fvac.policies.table import TablePolicy
from fvac.problems import catalog
from fvac.simulators.cells import hashable
from fvac.simulators.contract import Problem
from fvac.simulators.tabulation import Tabulation

QUANTITIES = ("reward", "probability", "ratio", "time_to_event")


@dataclass(frozen=True)
class Solution:
    value: float
    quantity: str
    objective: str
    problem: Problem = field(repr=False)
    probabilities: np.ndarray = field(repr=False)  # the policy's, for each state of the table

    @cached_property
    def policy(self) -> TablePolicy:
        """The optimal policy or, if one was given, its likeliest actions.

        Under a time limit, they are the actions for when all the time is left.
        """
        keys = list(map(hashable, self.problem.tabulate().observations))
        choices = set(zip(keys, self.probabilities.argmax(axis=1), strict=True))
        if len(choices) > len(set(keys)) and self.problem.time_limit is None:
            raise FvacError(
                "The optimal action depends on a part of the state that is not observed."
            )
        rows = dict(zip(keys, self.probabilities, strict=True))
        policy = TablePolicy([*rows], np.array([*rows.values()]), allowed=self.problem.allowed)
        policy.spaces = self.problem.spaces
        return policy

    @cached_property
    def distribution(self) -> dict[Hashable, float]:
        """The long-run fraction of time at each observation."""
        table, shares = self.problem.tabulate(), Counter[Any]()
        fractions = evaluate(table.model, self.probabilities).distribution.tolist()
        for observation, fraction in zip(table.observations, fractions, strict=True):
            shares[hashable(observation)] += fraction
        return dict(shares)


def solve(
    problem: Any,
    policy: Any = None,
    *,
    objective: str | None = None,
    discount: float = 0.99,
    event: Callable[[Any], Any] | None = None,
    quantity: str | None = None,
) -> Solution:
    """The optimal value and policy of a finite model, or the value of the policy given.

    Args:
        problem: A built-in's name, a file, a `RateModel` or a `TabularMDP`.
        policy: "uniform", a trained policy, or a function, mapping or array that gives an action,
            or the actions' probabilities, for each observation. By default, the optimal one.
        objective: "average", "episodic" or "discounted". By default, the problem's own.
        discount: What a unit of time leaves of a reward, under the discounted objective.
        event: `event(observation) -> bool`. By default, the problem's own, if it has one.
        quantity: What to report of that policy: its "reward" under the objective, the long-run
            "probability" of the event (the default, if there is one), the "ratio" of reward to
            tally, or the mean "time_to_event" from the start.
    """
    problem = catalog.problem(problem)
    objective, event = objective or problem.objective, event or problem.event
    quantity = quantity or ("probability" if event else "reward")
    require_choice("objective", objective, OBJECTIVES)
    require_choice("quantity", quantity, QUANTITIES)
    table = problem.tabulate()
    if policy is None:
        probabilities = np.eye(table.actions)[optimize(table.model, objective, discount).actions]
    else:
        rule = None if isinstance(policy, str) and policy == "uniform" else policy
        probabilities = action_probabilities(
            rule, table.observations, table.model.allowed, problem.spaces
        )
    if quantity == "reward":
        value = evaluate(table.model, probabilities, objective, discount).value
    elif quantity == "ratio":
        value = _ratio(table, probabilities)
    else:
        value = _of_event(table, probabilities, event, quantity)
    return Solution(float(value), quantity, objective, problem, probabilities)


def _ratio(table: Tabulation, probabilities: np.ndarray) -> float:
    tallied = replace(table.model, rewards=table.mean(table.entries["tally"]))
    if not (tally := evaluate(tallied, probabilities).value):
        raise FvacError("There is no ratio: in the long run, the model tallies nothing.")
    return evaluate(table.model, probabilities).value / tally


def _of_event(table: Tabulation, probabilities: np.ndarray, event: Any, quantity: str) -> float:
    if event is None:
        raise FvacError(f"The quantity {quantity!r} needs an event.")
    holds = np.array([bool(event(observation)) for observation in table.observations])
    if quantity == "time_to_event":
        return mean_time_to(table.model, probabilities, holds)
    return evaluate(table.model, probabilities).distribution[holds].sum()
