"""What every policy can do, and how anything that users pass as a policy is read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from fvac.errors import FvacError
from fvac.simulators.cells import hashable


class Policy(ABC):
    """A deterministic policy: it takes the allowed action that it prefers most."""

    allowed: Callable[[Any], Any] | None = None  # observation -> mask of actions

    @abstractmethod
    def preferences(self, observations: Sequence[Any]) -> np.ndarray:
        """One row of finite scores for each observation, one column for each action."""

    @abstractmethod
    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """What its file holds: JSON data whose "kind" names its reader, and arrays."""

    def choose(self, observations: Sequence[Any], masks: Any = None) -> np.ndarray:
        """The number of the action for each observation in a batch."""
        if masks is None and self.allowed is not None:
            masks = [self.allowed(observation) for observation in observations]
        scores = self.preferences(observations)
        return np.argmax(scores if masks is None else np.where(masks, scores, -np.inf), axis=1)

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        """The action for one observation, among those that `mask` allows."""
        return int(self.choose([observation], None if mask is None else [mask])[0])

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[np.ndarray, None]:
        """Stable-Baselines3's convention: the actions for a batch, and no hidden state."""
        if np.isscalar(observation):
            return np.array(self(observation)), None
        return self.choose(list(observation)), None

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that `fvac.load_policy` reads."""
        from fvac.policies.storage import save_policy

        save_policy(self, path)


def action_probabilities(policy: Any, observations: Sequence[Any], masks: np.ndarray) -> np.ndarray:
    """One row of probabilities for each observation, under a policy in any accepted form.

    That is None (uniform over the allowed actions), a `Policy`, or a function, mapping or array
    that gives, for an observation, either an action or the actions' probabilities.
    """
    if not masks.any(axis=1).all():
        stuck = observations[int(np.argmin(masks.any(axis=1)))]
        raise FvacError(f"No action is allowed at the observation {stuck!r}.")
    if policy is None:
        return masks / masks.sum(axis=1, keepdims=True)
    if isinstance(policy, Policy):
        return np.eye(masks.shape[1])[policy.choose(observations, masks)]
    return np.array([_row(policy, *pair) for pair in zip(observations, masks, strict=True)])


def _row(policy: Any, observation: Any, mask: np.ndarray) -> np.ndarray:
    choice = _look_up(policy, observation)
    if callable(policy) and not np.array_equal(choice, policy(observation)):
        raise FvacError(
            f"The policy gave two answers for the observation {observation!r}. "
            "A random policy must return the actions' probabilities, not a draw."
        )
    row = np.arange(len(mask)) == choice if np.ndim(choice) == 0 else np.asarray(choice)
    if row.shape != mask.shape or not (row >= 0).all() or abs(row.sum() - 1) > 1e-6:
        raise FvacError(
            f"The policy gave {choice!r} for the observation {observation!r}: that is neither "
            f"an action from 0 to {len(mask) - 1} nor one probability for each action."
        )
    if row[~mask].any():
        raise FvacError(f"The policy takes an action that is not allowed at {observation!r}.")
    return row / row.sum()


def _look_up(policy: Any, observation: Any) -> Any:
    if callable(policy):
        return policy(observation)
    try:
        return policy[hashable(observation) if isinstance(policy, Mapping) else observation]
    except (LookupError, TypeError) as error:
        raise FvacError(f"The policy has no entry for the observation {observation!r}.") from error
