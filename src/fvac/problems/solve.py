"""`fvac.solve`: exact answers for a problem that has a transition table."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fvac.errors import FvacError
from fvac.markov import evaluate, mean_time_to, optimize
from fvac.markov.objective import AVERAGE, EPISODIC, Objective
from fvac.models.events import holds
from fvac.models.problem import Problem, chosen_objective
from fvac.models.quantities import Amount, Quantity, amount, chosen_quantity
from fvac.models.tabulation import Tabulation
from fvac.observations import Event, hashable
from fvac.policies.policy import PolicyLike, action_probabilities, as_policy
from fvac.policies.table import TablePolicy
from fvac.problems import catalog


@dataclass(frozen=True)
class Solution:
    value: float
    quantity: str
    objective: str
    discount: float = field(repr=False)  # 1 unless the objective is discounted
    problem: Problem = field(repr=False)
    table: Tabulation = field(repr=False)
    probabilities: np.ndarray = field(repr=False)  # the policy's, for each state of the table

    @cached_property
    def policy(self) -> TablePolicy:
        """The optimal policy or, if one was given, its likeliest actions.

        Under a time limit, they are the actions for when all the time is left.
        """
        keys = self._keys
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
        objective = Objective(self.objective, self.discount)
        values = evaluate(self.table.model, self.probabilities, objective).values
        return dict(zip(self._keys, values.tolist(), strict=True))

    @cached_property
    def distribution(self) -> dict[Hashable, float]:
        """The long-run fraction of time at each observation."""
        by_state = evaluate(self.table.model, self.probabilities).distribution.tolist()
        shares: dict[Hashable, float] = defaultdict(float)
        for key, share in zip(self._keys, by_state, strict=True):
            shares[key] += share
        return dict(shares)

    @property
    def _keys(self) -> list[Hashable]:
        return list(map(hashable, self.table.observations))


def solve(
    problem: catalog.ProblemLike,
    policy: PolicyLike = None,
    *,
    objective: str | None = None,
    discount: float | None = None,
    event: Event | None = None,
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
    model = catalog.problem(problem)
    maximised = chosen_objective(model, objective, discount)
    measured = chosen_quantity(model, quantity, event)
    table = model.tabulate()
    maximised = settled_by(table, maximised)
    probabilities = policy_on(table, model, policy, maximised)
    if measured.name == "reward":
        value = evaluate(table.model, probabilities, maximised).value
    else:
        value = _exact_value(table, probabilities, measured)
    return Solution(
        float(value), measured.name, maximised.name, maximised.discount, model, table, probabilities
    )


def settled_by(table: Tabulation, objective: Objective) -> Objective:
    """A table shows whether any episode ends."""
    return objective.settled(episode_ended=bool(table.entries["done"].any()))


def policy_on(
    table: Tabulation, problem: Problem, policy: PolicyLike, objective: Objective
) -> np.ndarray:
    """A policy's probabilities in each state of the table. None stands for the optimal policy."""
    if policy is None:
        return np.eye(table.actions)[optimize(table.model, objective).actions]
    rule = as_policy(policy)
    return action_probabilities(rule, table.observations, table.model.allowed, problem.spaces)


def _exact_value(table: Tabulation, probabilities: np.ndarray, quantity: Quantity) -> float:
    entries = table.entries.copy()
    in_event = np.zeros(len(table.observations), bool)
    if quantity.event is not None:
        in_event[:] = [holds(quantity.event, seen) for seen in table.observations]
    left, arrived = in_event[entries["row"] // table.actions], in_event[entries["after"]]
    if quantity.reciprocal:  # the mean time between arrivals, each from the start
        entries["done"] &= ~arrived
        return mean_time_to(replace(table, entries=entries).model, probabilities, in_event)
    if quantity.stops_at_event:
        arrived |= left  # only a start can have been in the event
        entries["done"] |= arrived
    stopped = replace(table, entries=entries)

    def total(kind: Amount, objective: Objective) -> float:
        amounts = stopped.mean(amount(kind, entries, left, arrived, entries["done"]))
        return evaluate(replace(stopped.model, rewards=amounts), probabilities, objective).value

    if quantity.is_per_episode:
        return total(quantity.numerator, EPISODIC)
    if quantity.denominator is Amount.TIME:
        return total(quantity.numerator, AVERAGE)
    tally = total(quantity.denominator, AVERAGE)
    if not tally:
        raise FvacError("There is no ratio: in the long run, the model tallies nothing.")
    return total(quantity.numerator, AVERAGE) / tally
