"""What every policy can do, and how anything that users pass as a policy is read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from os import PathLike
from typing import Any

import numpy as np

from fvac.errors import FvacError, require_function
from fvac.models.spaces import Spaces, unbatch
from fvac.observations import hashable

_ROUNDING = 1e-6  # of a sum of probabilities


class Policy(ABC):
    """A deterministic policy: it takes the allowed action that it prefers most."""

    allowed: Callable[[Any], Any] | None = None  # observation -> mask of actions
    spaces: Spaces | None = None  # those of the environment that it was made for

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
        if masks is not None and len(masks) and len(masks[0]) != scores.shape[1]:
            raise FvacError(
                f"The policy has {scores.shape[1]} actions, but the problem has {len(masks[0])}. "
                "Was it made for another?"
            )
        return np.argmax(scores if masks is None else np.where(masks, scores, -np.inf), axis=1)

    def probabilities(self, observations: Sequence[Any], masks: np.ndarray) -> np.ndarray:
        return np.eye(masks.shape[1])[self.choose(observations, masks)]

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        """The action for one observation, among those that `mask` allows."""
        masks = None if mask is None else [self.spaces.mask(mask) if self.spaces else mask]
        number = int(self.choose([observation], masks)[0])
        return self.spaces.action(number) if self.spaces else number

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[np.ndarray, None]:
        """Stable-Baselines3's convention: the actions for a batch, and no hidden state."""
        if np.isscalar(observation) or (self.spaces and not self.spaces.is_batch(observation)):
            return np.array(self(observation)), None
        if self.spaces is None:
            return self.choose(list(observation)), None
        return self.spaces.actions[self.choose(unbatch(observation))], None

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that `fvac.load_policy` reads."""
        from fvac.policies.loading import save_policy

        save_policy(self, path)


def as_policy(given: Any) -> Any:
    """A user's `policy=` in a form that `action_probabilities` takes. A result gives its own."""
    policy = getattr(given, "policy", given)
    if isinstance(policy, str) and policy == "uniform":
        return None
    if policy is not None and (np.isscalar(policy) or isinstance(policy, PathLike)):
        raise FvacError(
            f"policy must be 'uniform', a policy, or a function, mapping or array, not {given!r}. "
            "fvac.load_policy reads a saved one."
        )
    if callable(policy):
        require_function("policy", policy, "observation")
    return policy


def action_probabilities(
    policy: Any, observations: Sequence[Any], masks: np.ndarray, spaces: Spaces | None = None
) -> np.ndarray:
    """One row of probabilities for each observation, under a policy in any accepted form.

    That is None (uniform over the allowed actions), a `Policy`, or a function, mapping or array
    that gives, for an observation, either an action (in `spaces`) or the actions' probabilities.
    """
    if not masks.any(axis=1).all():
        stuck = observations[int(np.argmin(masks.any(axis=1)))]
        raise FvacError(f"No action is allowed at the observation {stuck!r}.")
    if policy is None:
        return masks / masks.sum(axis=1, keepdims=True)
    if isinstance(policy, Policy):
        return policy.probabilities(observations, masks)
    choices = _answers(policy, observations)
    if spaces is None or spaces.start == 0:  # the usual cases, at once
        with suppress(TypeError, ValueError):
            given = np.array(choices, float)
            rows = given if given.ndim > 1 else 1.0 * (given[:, None] == np.arange(masks.shape[1]))
            fits = rows.shape == masks.shape and (rows >= 0).all() and not rows[~masks].any()
            if fits and (abs(rows.sum(axis=1) - 1) <= _ROUNDING).all():
                return rows / rows.sum(axis=1, keepdims=True)
    triples = zip(choices, observations, masks, strict=True)
    return np.array([_row(*triple, spaces) for triple in triples])


def _answers(policy: Any, observations: Sequence[Any]) -> list[Any]:
    if not callable(policy):
        return [_look_up(policy, observation) for observation in observations]
    answers = []
    for observation in observations:
        answers.append(copy(answer := policy(observation)))  # it may fill one array each time
        if (again := policy(observation)) is not answer and not np.array_equal(answer, again):
            raise FvacError(
                f"The policy gave two answers for the observation {observation!r}. "
                "A random policy must return the actions' probabilities, not a draw."
            )
    return answers


def _row(choice: Any, observation: Any, mask: np.ndarray, spaces: Spaces | None) -> np.ndarray:
    number = choice if spaces is None else spaces.number(choice)
    is_action = number is not None and np.ndim(number) == 0
    row = np.arange(len(mask)) == number if is_action else np.asarray(choice)
    if row.shape != mask.shape or not (row >= 0).all() or abs(row.sum() - 1) > _ROUNDING:
        ends = spaces.actions[[0, -1]] if spaces else (0, len(mask) - 1)
        raise FvacError(
            f"The policy gave {choice!r} for the observation {observation!r}: that is neither "
            f"an action from {ends[0]} to {ends[1]} nor one probability for each action."
        )
    if row[~mask].any():
        raise FvacError(f"The policy takes an action that is not allowed at {observation!r}.")
    return row / row.sum()


def _look_up(policy: Any, observation: Any) -> Any:
    try:
        return policy[hashable(observation) if isinstance(policy, Mapping) else observation]
    except (LookupError, TypeError) as error:
        raise FvacError(f"The policy has no entry for the observation {observation!r}.") from error
