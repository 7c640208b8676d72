"""What every kind of model tells fvac about itself."""

from collections.abc import Sequence
from random import Random
from types import ModuleType
from typing import NamedTuple, TypeAlias

import numpy as np

from fvac.errors import FvacError, require_probability
from fvac.markov.objective import Objective
from fvac.models.spaces import Spaces
from fvac.models.tabulation import Tabulation
from fvac.observations import Allowed, Event

DISCOUNT = 0.99

# The modules `random` and `numpy.random` have the methods of their hidden generators.
AnyGenerator: TypeAlias = (
    np.random.Generator | np.random.RandomState | np.random.BitGenerator | Random | ModuleType
)


class OtherGenerators(NamedTuple):
    """The random generators that a simulator may draw from, besides the one that it is given."""

    known: Sequence[AnyGenerator] = ()
    reseeded: bool = False  # whether a reset seeds or replaces any


class Problem:
    """A simulator whose state can be copied. Actions are numbered from 0."""

    name: str = "simulator"
    source: str = "problem"  # Python code that makes it, if that is known
    actions: int = 1
    allowed: Allowed | None = None
    spaces: Spaces | None = None  # the simulator's own actions, if it has other than numbers
    states: int | None = None  # how many observations there are, if that is known
    real_valued: bool = False  # whether observations hold real numbers, and so seldom repeat
    fully_observed: bool = False  # whether the observation is known to be the whole state
    time_limit: int | None = None  # the steps after which an episode is truncated
    objective: str | None = "average"  # None: episodic if an episode is seen to end, else average
    event: Event | None = None  # what `estimate` and `solve` measure by default
    generators = OtherGenerators()  # for the length of a job, as the check finds them

    def tabulate(self, most_states: int | None = None) -> Tabulation:
        """The transition table, for exact answers. Learners and estimators never call this."""
        raise FvacError(
            f"{self.name} has no transition table, so it cannot be solved exactly. "
            "Give it as a RateModel or a TabularMDP, or use estimate."
        )

    def identity(self) -> tuple[object, ...]:
        """What makes it this problem and no other, so that a run is not resumed with another."""
        return self.actions, self.objective, self.time_limit, self.event, self.allowed

    def release(self) -> None:
        """Give back any object of the user's that a job borrowed. It can be borrowed again."""


def chosen_objective(problem: Problem, name: str | None, discount: float | None) -> Objective:
    """The objective that a user's arguments ask for."""
    if discount is not None:
        require_probability("discount", discount)
    if not name:
        name = problem.objective if discount is None else "discounted"
    if name is None:
        return Objective("average", provisional=True)
    if name == "discounted":
        return Objective(name, DISCOUNT if discount is None else discount)
    return Objective(name)
