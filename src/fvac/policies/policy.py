"""What every policy can do, and how anything that users pass as a policy is read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, cast

import numpy as np

from fvac.errors import FvacError, require_function
from fvac.models.spaces import Spaces, unbatch
from fvac.observations import Action, Allowed, Mask, Observation, hashable
from fvac.policies.storage import Arrays, Header, write_archive

_ROUNDING = 1e-6  # of a sum of probabilities


class Policy(ABC):
    """A deterministic policy: it takes the allowed action that it prefers most."""

    allowed: Allowed | None = None
    spaces: Spaces | None = None  # those of the environment that it was made for

    @abstractmethod
    def preferences(self, observations: Sequence[Observation]) -> np.ndarray:
        """One row of finite scores for each observation, one column for each action."""

    @abstractmethod
    def contents(self) -> tuple[Header, Arrays]:
        """What its file holds."""

    def choose(
        self, observations: Sequence[Observation], masks: Sequence[Mask] | np.ndarray | None = None
    ) -> np.ndarray:
        """The number of the action for each observation in a batch."""
        if masks is None and self.allowed is not None:
            masks = [self.allowed(observation) for observation in observations]
        scores = self.preferences(observations)
        if masks is not None and len(masks) > 0:
            if len(masks[0]) != scores.shape[1]:
                raise FvacError(
                    f"The policy has {scores.shape[1]} actions, but the problem has "
                    f"{len(masks[0])}. Was it made for another?"
                )
            scores = np.where(masks, scores, -np.inf)
        return np.argmax(scores, axis=1)

    def probabilities(self, observations: Sequence[Observation], masks: np.ndarray) -> np.ndarray:
        return np.eye(masks.shape[1])[self.choose(observations, masks)]

    def __call__(self, observation: Observation, mask: Mask | None = None) -> Action:
        """The action for one observation, among those that `mask` allows."""
        if mask is None:
            masks = None
        elif self.spaces is None:
            masks = [mask]
        else:
            masks = [self.spaces.mask(mask)]
        number = int(self.choose([observation], masks)[0])
        return number if self.spaces is None else self.spaces.action(number)

    def predict(
        self,
        observation: Observation,
        state: object = None,
        episode_start: object = None,
        deterministic: bool = True,
    ) -> tuple[np.ndarray, None]:
        """Stable-Baselines3's convention: the actions for a batch, and no hidden state."""
        if np.isscalar(observation):
            actions = np.array(self(observation))
        elif self.spaces is None:
            actions = self.choose(list(observation))
        elif self.spaces.is_batch(observation):
            actions = self.spaces.actions[self.choose(unbatch(observation))]
        else:
            actions = np.array(self(observation))
        return actions, None

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that `fvac.load_policy` reads."""
        header, arrays = self.contents()
        write_archive(path, header, arrays, self.spaces)


class HasPolicy(Protocol):
    """A result, such as that of `fvac.train` or `fvac.solve`."""

    @property
    def policy(self) -> Policy: ...


Choice: TypeAlias = Any  # an action in the simulator's own space, or each action's probability
PolicyFunction: TypeAlias = Callable[[Observation], Choice]
PolicyTable: TypeAlias = Mapping[Observation, Choice] | Sequence[Choice] | np.ndarray

# What users may pass as `policy=`.
PolicyLike: TypeAlias = (
    Policy | HasPolicy | PolicyFunction | PolicyTable | Literal["uniform"] | None
)


def as_policy(given: PolicyLike) -> PolicyLike:
    """A user's `policy=`, checked. A result gives its own policy, and "uniform" gives None."""
    policy: PolicyLike = getattr(given, "policy", given)
    if policy is None or (isinstance(policy, str) and policy == "uniform"):
        return None
    if np.isscalar(policy) or isinstance(policy, PathLike):
        raise FvacError(
            f"policy must be 'uniform', a policy, or a function, mapping or array, not {given!r}. "
            "fvac.load_policy reads a saved one."
        )
    if callable(policy):
        require_function("policy", policy, "observation")
    return policy


def action_probabilities(
    policy: PolicyLike,
    observations: Sequence[Observation],
    masks: np.ndarray,
    spaces: Spaces | None = None,
) -> np.ndarray:
    """One row of probabilities for each observation, under a policy that `as_policy` returned.

    None is uniform over the allowed actions.
    """
    has_action = masks.any(axis=1)
    if not has_action.all():
        stuck = observations[int(np.argmin(has_action))]
        raise FvacError(f"No action is allowed at the observation {stuck!r}.")
    if policy is None:
        return masks / masks.sum(axis=1, keepdims=True)
    if isinstance(policy, Policy):
        return policy.probabilities(observations, masks)

    if callable(policy):
        choices = [_ask(policy, observation) for observation in observations]
    else:
        table = cast(PolicyTable, policy)
        choices = [_look_up(table, observation) for observation in observations]

    if spaces is None or spaces.start == 0:
        rows = _rows_at_once(choices, masks)
        if rows is not None:
            return rows
    return np.array(
        [
            _row(choice, observation, mask, spaces)
            for choice, observation, mask in zip(choices, observations, masks, strict=True)
        ]
    )


def _ask(policy: PolicyFunction, observation: Observation) -> Choice:
    """Ask twice, to catch a function that draws its action."""
    answer = policy(observation)
    kept = copy(answer)  # the function may fill one array each time
    again = policy(observation)
    if again is not answer and not np.array_equal(answer, again):
        raise FvacError(
            f"The policy gave two answers for the observation {observation!r}. "
            "A random policy must return the actions' probabilities, not a draw."
        )
    return kept


def _look_up(policy: PolicyTable, observation: Observation) -> Choice:
    try:
        if isinstance(policy, Mapping):
            return policy[hashable(observation)]
        return policy[observation]
    except (LookupError, TypeError) as error:
        raise FvacError(f"The policy has no entry for the observation {observation!r}.") from error


def _rows_at_once(choices: list[Choice], masks: np.ndarray) -> np.ndarray | None:
    """The fast path. None unless the choices are all valid, and all numbers or all rows."""
    try:
        rows = np.array(choices, float)
    except (TypeError, ValueError):
        return None
    if rows.ndim == 1:
        is_chosen = rows[:, None] == np.arange(masks.shape[1])
        rows = is_chosen.astype(float)
    if rows.shape != masks.shape or not (rows >= 0).all() or rows[~masks].any():
        return None
    totals = rows.sum(axis=1, keepdims=True)
    if (abs(totals - 1) > _ROUNDING).any():
        return None
    return rows / totals


def _row(
    choice: Choice, observation: Observation, mask: np.ndarray, spaces: Spaces | None
) -> np.ndarray:
    number = choice if spaces is None else spaces.number(choice)
    is_action = number is not None and np.ndim(number) == 0
    row = (np.arange(len(mask)) == number) if is_action else np.asarray(choice)
    if row.shape != mask.shape or not (row >= 0).all() or abs(row.sum() - 1) > _ROUNDING:
        actions = range(len(mask)) if spaces is None else spaces.actions
        raise FvacError(
            f"The policy gave {choice!r} for the observation {observation!r}: that is neither "
            f"an action from {actions[0]} to {actions[-1]} nor one probability for each action."
        )
    if row[~mask].any():
        raise FvacError(f"The policy takes an action that is not allowed at {observation!r}.")
    return row / row.sum()
