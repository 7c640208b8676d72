"""What Python says of each observation that a slot reaches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fvac.models.problem import Problem
from fvac.models.step import require_mask
from fvac.observations import Event, Mask, Observation
from fvac.partitions.cells import Cells
from fvac.policies.policy import PolicyLike, action_probabilities


@dataclass(frozen=True)
class Labels:
    """Its cell, whether the event holds there, and the policy's action probabilities."""

    problem: Problem
    cells: Cells
    event: Event | None
    policy: PolicyLike  # None is uniform over the allowed actions

    @property
    def actions_vary(self) -> bool:
        """Whether the action probabilities depend on the observation."""
        return self.policy is not None or self.problem.allowed is not None

    def action_probabilities(
        self, observations: list[Observation], masks: Sequence[Mask | None], terminated: np.ndarray
    ) -> np.ndarray:
        """A row for each observation. `masks` are those that the steps gave."""
        problem = self.problem
        if problem.allowed is not None:
            masks = list(map(problem.allowed, observations))
        allowed = np.ones((len(observations), problem.actions), bool)
        for row, mask in enumerate(masks):
            if mask is not None:
                require_mask(mask, problem.actions)
                allowed[row] = mask
        allowed[terminated & ~allowed.any(axis=1)] = True  # none of them will be taken
        return action_probabilities(self.policy, observations, allowed, problem.spaces)
