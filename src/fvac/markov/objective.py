"""What a policy is to maximise."""

import math
from dataclasses import dataclass

from fvac.errors import require_choice, require_probability

OBJECTIVES = ("average", "episodic", "discounted")


@dataclass(frozen=True)
class Objective:
    """One of the three criteria of a semi-Markov decision process (Puterman, 1994).

    "average" is the long-run reward per unit of time, with a new episode after each that ends.
    "episodic" is the mean total reward of an episode. "discounted" is the same, with all later
    rewards multiplied by `discount ** duration` at each step.
    """

    name: str
    discount: float = 1.0  # what a unit of time leaves of a reward: 1 unless it is discounted
    provisional: bool = False  # whether it is "average" only until an episode is seen to end

    def __post_init__(self) -> None:
        require_choice("objective", self.name, OBJECTIVES)
        require_probability("discount", self.discount)

    @property
    def is_average(self) -> bool:
        return self.name == "average"

    @property
    def is_discounted(self) -> bool:
        return self.name == "discounted"

    @property
    def arguments(self) -> dict[str, object]:
        """Those of `train` that ask for it."""
        return {
            "objective": None if self.provisional else self.name,
            "discount": self.discount if self.is_discounted else None,
        }

    def settled(self, *, episode_ended: bool) -> "Objective":
        """The objective, given what has been seen so far."""
        return EPISODIC if self.provisional and episode_ended else self

    @property
    def log_discount(self) -> float:
        """It is finite even at a discount of 0, so that a step of no duration loses nothing."""
        return math.log(self.discount or 1e-300)


AVERAGE = Objective("average")
EPISODIC = Objective("episodic")
