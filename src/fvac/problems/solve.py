"""`fvac.solve`: exact answers for a problem that has a transition table."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fvac.errors import FvacError, require_choice, require_function
from fvac.markov import evaluate, mean_time_to, optimize
from fvac.markov.objective import EPISODIC, Objective
from fvac.models.problem import Problem, truth
from fvac.models.tabulation import Tabulation
from fvac.observations import hashable
from fvac.policies.policy import action_probabilities, as_policy
from fvac.policies.table import TablePolicy
from fvac.problems import catalog

QUANTITIES = ("reward", "probability", "ratio", "return", "time_to_event", "hitting")
_OF_EVENTS = ("probability", "time_to_event", "hitting")


@dataclass(frozen=True)
class Solution:
    value: float
    quantity: str
    objective: str
    discount: float = field(repr=False)
    problem: Problem = field(repr=False)
    table: Tabulation = field(repr=False)
    probabilities: np.ndarray = field(repr=False)  # the policy's, for each state of the table

    @cached_property
    def policy(self) -> TablePolicy:
        """The optimal policy or, if one was given, its likeliest actions.

        Under a time limit, they are the actions for when all the time is left.
        """
        keys = list(map(hashable, self.table.observations))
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
    def values(self) -> dict[Hashable, float]:
        """The return from each observation on or, under the average objective, its bias."""
        if not self.problem.fully_observed:
            raise FvacError("Values belong to states, and this problem's are not all observed.")
        aim = (_aim(self.objective, self.discount),)
        values = evaluate(self.table.model, self.probabilities, *aim).values
        return dict(zip(map(hashable, self.table.observations), values.tolist(), strict=True))

    @cached_property
    def distribution(self) -> dict[Hashable, float]:
        """The long-run fraction of time at each observation."""
        table, shares = self.table, Counter[Any]()
        fractions = evaluate(table.model, self.probabilities).distribution.tolist()
        for observation, fraction in zip(table.observations, fractions, strict=True):
            shares[hashable(observation)] += fraction
        return dict(shares)


def solve(
    problem: Any,
    policy: Any = None,
    *,
    objective: str | None = None,
    discount: float | None = None,
    event: Callable[[Any], Any] | None = None,
    quantity: str | None = None,
) -> Solution:
    """The optimal value and policy of a finite model, or the value of the policy given.

    Args:
        problem: A built-in's name, a file, a `RateModel` or a `TabularMDP`.
        policy: "uniform", a trained policy, or a function, mapping or array that gives an action,
            or the actions' probabilities, for each observation. By default, the optimal one.
        objective: "average", "episodic" or "discounted". By default, the problem's own.
        discount: What a unit of time leaves of a reward: 0.99 under the discounted objective.
        event: `event(observation) -> bool`. By default, the problem's own, if it has one.
        quantity: What to report of that policy: its "reward" under the objective, the long-run
            "probability" of the event (the default, if there is one), the "ratio" of reward to
            tally, the "return" of an episode, the mean "time_to_event" from the start, or the
            chance of "hitting" the event in an episode.
    """
    problem = catalog.problem(problem)
    objective, discount = problem.aim(objective, discount)
    quantity, event = chosen_quantity(problem, quantity, event, QUANTITIES)
    table = problem.tabulate()
    probabilities = policy_on(table, problem, policy, objective, discount)
    if quantity == "reward":
        value = evaluate(table.model, probabilities, _aim(objective, discount)).value
    elif quantity == "return":
        value = evaluate(table.model, probabilities, EPISODIC).value
    elif quantity == "ratio":
        value = _ratio(table, probabilities)
    else:
        value = _of_event(table, probabilities, event, quantity)
    return Solution(float(value), quantity, objective, discount, problem, table, probabilities)


def chosen_quantity(
    problem: Problem, quantity: str | None, event: Any, choices: Collection[str]
) -> tuple[str, Any]:
    """The quantity that these arguments ask for, and its event if it has one."""
    chosen = problem.event if event is None else event
    quantity = quantity or ("reward" if chosen is None else "probability")
    require_choice("quantity", quantity, choices)
    if quantity in _OF_EVENTS and chosen is None:
        raise FvacError(f"The quantity {quantity!r} needs an event.")
    if quantity not in (*_OF_EVENTS, "distribution"):
        return quantity, None
    if chosen is not None:
        require_function("event", chosen, "observation")
    return quantity, chosen


def policy_on(
    table: Tabulation, problem: Problem, policy: Any, objective: str, discount: float
) -> np.ndarray:
    """A policy's probabilities in each state of the table. None stands for the optimal policy."""
    if policy is None:
        return np.eye(table.actions)[optimize(table.model, _aim(objective, discount)).actions]
    rule = as_policy(policy)
    return action_probabilities(rule, table.observations, table.model.allowed, problem.spaces)


def _aim(name: str, discount: float) -> Objective:
    return Objective(name, discount if name == "discounted" else 1.0)


def _ratio(table: Tabulation, probabilities: np.ndarray) -> float:
    tallied = replace(table.model, rewards=table.mean(table.entries["tally"]))
    if not (tally := evaluate(tallied, probabilities).value):
        raise FvacError("There is no ratio: in the long run, the model tallies nothing.")
    return evaluate(table.model, probabilities).value / tally


def _of_event(table: Tabulation, probabilities: np.ndarray, event: Any, quantity: str) -> float:
    holds = np.array([truth(event(seen), seen) for seen in table.observations])
    if quantity == "probability":
        return evaluate(table.model, probabilities).distribution[holds].sum()
    entries = table.entries.copy()
    arriving = holds[entries["after"]]
    if quantity == "time_to_event":
        entries["done"] &= ~arriving
        return mean_time_to(replace(table, entries=entries).model, probabilities, holds)
    begun = holds[entries["row"] // table.actions]  # only a start can be, since arriving ends
    entries["reward"], entries["done"] = arriving | begun, entries["done"] | arriving | begun
    return evaluate(replace(table, entries=entries).model, probabilities, EPISODIC).value
