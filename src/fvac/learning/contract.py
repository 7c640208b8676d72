"""What a learning method is given, and what it must provide."""

from dataclasses import dataclass, fields
from typing import Any, Protocol, TypeVar

from fvac.engine.engine import Engine
from fvac.errors import FvacError
from fvac.policies.policy import Policy

NO_REWARD = "No reward was ever seen, so the policy is arbitrary. More steps may find one."
Settings = TypeVar("Settings")


@dataclass
class Task:
    engine: Engine
    steps: int | None  # `engine.steps` may never pass it; it rises if a run is continued
    objective: str
    discount: float  # of the discounted objective, for each unit of time


class Learner(Protocol):
    """Made by `Method(task, **settings)`. All its state is plain data between iterations."""

    def iterate(self) -> dict[str, Any] | None:
        """Learn for well under a second, and give the history's row; None if it has finished."""

    def policy(self) -> Policy:
        """The best policy so far, which later iterations leave alone."""

    def notes(self) -> list[str]:
        """What the user should know about the result, in whole sentences."""

    # Two more methods are optional. `details()` gives plain data for the report: "cells", with
    # their "visits" and "values". `actor_policy()` gives the random policy that is being improved.


def read_settings(kind: type[Settings], settings: dict[str, Any]) -> Settings:
    """A method's settings dataclass, from the user's keyword arguments."""
    known = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    for name in settings.keys() - known:
        raise FvacError(
            f"Unknown setting {name!r}. It is no argument of train, and this method's settings "
            f"are: {', '.join(known) or 'none'}."
        )
    return kind(**settings)
