"""What a learning method is given, and what it must provide."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TypeVar

from fvac.engine.engine import Engine
from fvac.errors import FvacError
from fvac.markov.objective import Objective
from fvac.policies.policy import Policy
from fvac.runs.budget import Budget
from fvac.runs.loop import Row

NO_REWARD = "No reward was ever seen, so the policy is arbitrary. More steps may find one."
Settings = TypeVar("Settings")
AnyPolicy = TypeVar("AnyPolicy", bound=Policy)


@dataclass
class Task:
    engine: Engine
    budget: Budget  # `engine.steps` may never pass it; it grows if a run is continued
    given_objective: Objective

    @property
    def objective(self) -> Objective:
        """It may turn from average to episodic during the run, if it was given as provisional."""
        return self.given_objective.settled(episode_ended=self.engine.episodes > 0)

    def steps_left(self, default: float = math.inf) -> float:
        return self.budget.steps_left(self.engine.steps, default)

    def fitted(self, policy: AnyPolicy) -> AnyPolicy:
        """The policy, made to give actions in the simulator's own space."""
        policy.spaces = self.engine.problem.spaces
        return policy


class Learner(ABC):
    """Made by `Method(task, **settings)`. All its state is plain data between iterations."""

    @abstractmethod
    def iterate(self) -> Row | None:
        """Learn for well under a second, and give the history's row; None if it has finished."""

    @abstractmethod
    def policy(self) -> Policy:
        """The best policy so far, which later iterations leave alone."""

    @abstractmethod
    def notes(self) -> list[str]:
        """What the user should know about the result, in whole sentences."""

    def actor_policy(self) -> Policy:
        """The policy that is being improved, which a learning curve shows. It may be random."""
        return self.policy()

    def details(self) -> dict[str, object]:
        """Plain data for the report, such as "cells" with their "visits" and "values"."""
        return {}


def read_settings(kind: type[Settings], settings: Mapping[str, object]) -> Settings:
    """A method's settings dataclass, from the user's keyword arguments."""
    known = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    if unknown := sorted(settings.keys() - known):
        raise FvacError(
            f"Unknown setting {unknown[0]!r}. It is no argument of train, and this method's "
            f"settings are: {', '.join(known) or 'none'}."
        )
    return kind(**settings)
