"""One step of a simulator: what a user's function returns, and the record that fvac keeps."""

import math
from typing import NamedTuple

import numpy as np

from fvac.errors import FvacError
from fvac.jit import inline, jitable
from fvac.observations import Mask, Observation, State


class Outcome(NamedTuple):
    state: State
    reward: float
    duration: float
    done: bool
    tally: float


@jitable
def outcome(
    state: State, reward: float = 0.0, duration: float = 1.0, done: bool = False, tally: float = 0.0
) -> Outcome:
    """What a step function returns.

    `done` ends the episode. `tally` counts something, such as arrivals, that the reward can be
    measured against instead of time.
    """
    return Outcome(state, reward * 1.0, duration * 1.0, bool(done), tally * 1.0)


class Step(NamedTuple):
    """What a step gave. The defaults are those of a reset.

    The engine's records are made from this declaration: they hold its `NUMBERS`, by these names.
    """

    observation: Observation  # nothing may change it later
    reward: float = 0.0
    duration: float = 0.0
    tally: float = 0.0
    terminated: bool = False
    truncated: bool = False
    likelihood_ratio: float = 1.0  # the model's density of the step's draws, over the one used
    draws: int = 0  # the steerable ones that it made, scripted or not
    mask: Mask | None = None  # the actions that are allowed next, if the step says

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated


NUMBERS = slice(1, -1)


@inline
def require_finite(step: Step) -> None:
    """Of a `Step`, or of the engine's record of one."""
    if not abs(step.reward) + abs(step.tally) < math.inf:
        raise FvacError("The simulator gave a reward or tally that is NaN or infinite.")
    if not 0 <= step.duration < math.inf:
        raise FvacError("The simulator gave a duration that is negative, NaN or infinite.")


def require_mask(mask: Mask, actions: int) -> None:
    if np.shape(mask) != (actions,):
        raise FvacError(f"A mask needs a boolean for each of {actions} actions: {mask}")
