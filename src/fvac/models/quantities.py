"""What is measured. Each quantity is a renewal-reward ratio of two sums over a long run:

    Σ numerator(step) / Σ denominator(step)

An episode that ends is followed by another.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

from fvac.errors import FvacError, require_choice, require_function
from fvac.jit import inline
from fvac.markov.objective import Objective
from fvac.models.problem import Problem
from fvac.observations import Event

Flags: TypeAlias = bool | np.ndarray


class Amount(IntEnum):
    """What a step can add to a sum."""

    REWARD = 0
    TIME = 1
    TALLY = 2
    TIME_IN_EVENT = 3
    ARRIVALS = 4  # at the event, each of which ends its episode
    EPISODES = 5


@inline
def amount(kind: int, step: np.ndarray, left: Flags, arrived: Flags, ended: Flags) -> Any:
    """What one step's record adds, or what each of an array of them does.

    The flags say whether the event held where the step `left`, whether it holds where the step
    `arrived`, and whether the step `ended` an episode.
    """
    if kind == Amount.TIME:
        return step["duration"]
    if kind == Amount.TIME_IN_EVENT:
        return step["duration"] * left
    if kind == Amount.REWARD:
        return step["reward"]
    if kind == Amount.TALLY:
        return step["tally"]
    return np.float64(arrived if kind == Amount.ARRIVALS else ended)


@dataclass(frozen=True)
class Quantity:
    name: str
    numerator: Amount
    denominator: Amount
    reciprocal: bool = False  # whether the user is given one over the ratio
    by_cell: bool = False  # whether each cell's share of the time is wanted too
    event: Event | None = None
    objective: Objective | None = None  # if it is a policy's value

    @property
    def is_of_event(self) -> bool:
        """If so, no state is worth more than those in the event."""
        return self.numerator in (Amount.TIME_IN_EVENT, Amount.ARRIVALS)

    @property
    def stops_at_event(self) -> bool:
        return self.numerator is Amount.ARRIVALS

    @property
    def is_per_episode(self) -> bool:
        return self.denominator is Amount.EPISODES

    @property
    def discount(self) -> float:
        """Below 1, it is the chance that an episode outlasts each unit of time."""
        return 1.0 if self.objective is None else self.objective.discount

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value that it can have."""
        if not self.is_of_event:
            return -math.inf, math.inf
        return 0.0, math.inf if self.reciprocal else 1.0


QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity("probability", Amount.TIME_IN_EVENT, Amount.TIME),
        Quantity("time_to_event", Amount.ARRIVALS, Amount.TIME, reciprocal=True),
        Quantity("hitting", Amount.ARRIVALS, Amount.EPISODES),
        Quantity("reward", Amount.REWARD, Amount.TIME),
        Quantity("ratio", Amount.REWARD, Amount.TALLY),
        Quantity("return", Amount.REWARD, Amount.EPISODES),
    )
}
DISTRIBUTION = "distribution"  # the default quantity, by cell


def chosen_quantity(
    problem: Problem, name: str | None, event: Event | None, choices: Collection[str] = QUANTITIES
) -> Quantity:
    """The quantity that a user's arguments ask for."""
    if event is None:
        event = problem.event
    default = "reward" if event is None else "probability"
    name = name or default
    require_choice("quantity", name, choices)
    if name == DISTRIBUTION:
        quantity = replace(QUANTITIES[default], name=name, by_cell=True)
    else:
        quantity = QUANTITIES[name]
    if not quantity.is_of_event:
        return quantity
    if event is None:
        raise FvacError(f"The quantity {name!r} needs an event.")
    require_function("event", event, "observation")
    return replace(quantity, event=event)


def value_under(objective: Objective) -> Quantity:
    """What a learner maximises under this objective."""
    return replace(QUANTITIES["reward" if objective.is_average else "return"], objective=objective)
