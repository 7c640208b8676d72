"""A small policy as text that a person can read."""

from collections.abc import Callable, Collection, Hashable
from itertools import groupby
from numbers import Real
from typing import Any, Protocol, runtime_checkable

from fvac.models.problem import Problem
from fvac.observations import Action, Observation, hashable
from fvac.policies.thresholds import ThresholdPolicy

# What fits on a screen.
MAX_LINES = 64
MAX_WIDTH = 160

_MAX_OBSERVATIONS = 20_000  # the policy is asked about each, one at a time
_UNSEEN = "·"


@runtime_checkable
class HasPicture(Protocol):
    """A problem that can show a policy in its own terms, as a maze does with arrows."""

    def picture(self, policy: Callable[[Observation], Action]) -> str | None: ...


def policy_text(
    problem: Problem, policy: Callable[[Observation], Action], observations: Collection[Observation]
) -> str | None:
    """The policy at these observations, or None if it has no form that fits on a screen."""
    if isinstance(policy, ThresholdPolicy):
        rows = [(str(number), str(limit)) for number, limit in enumerate(policy.thresholds)]
        return _two_columns([("class", "admitted below"), *rows])
    if len(observations) > _MAX_OBSERVATIONS:
        return None
    text = problem.picture(policy) if isinstance(problem, HasPicture) else None
    if not text:
        text = _by_shape(policy, observations)
    if not text or not _fits(text):
        return None
    return text


def _fits(text: str) -> bool:
    lines = text.splitlines()
    return len(lines) <= MAX_LINES and max(map(len, lines)) <= MAX_WIDTH


def _by_shape(
    policy: Callable[[Observation], Action], observations: Collection[Observation]
) -> str | None:
    """Numbers go in ranges, pairs of integers in a grid, and names in a list."""
    seen = {_key(observation): observation for observation in observations}
    if not seen:
        return None

    def actions() -> dict[Any, str]:
        return {key: str(policy(observation)) for key, observation in seen.items()}

    if all(isinstance(key, Real) for key in seen):
        return _ranges(actions())
    if all(_is_pair(key) for key in seen):
        return _grid(actions())
    if all(isinstance(key, str) for key in seen):
        return _listing(actions())
    return None


def _key(observation: Observation) -> Hashable:
    key = hashable(observation)
    if isinstance(key, tuple) and len(key) == 1:
        return key[0]
    return key


def _is_pair(key: Hashable) -> bool:
    return isinstance(key, tuple) and len(key) == 2 and all(isinstance(n, int) for n in key)


def _ranges(actions: dict[float, str]) -> str:
    rows = [("observation", "action")]
    for action, group in groupby(sorted(actions), key=actions.__getitem__):
        names = [f"{key:.6g}" if isinstance(key, float) else str(key) for key in group]
        if len(names) == 1:
            rows.append((names[0], action))
        else:
            rows.append((f"{names[0]} to {names[-1]}", action))
    return _two_columns(rows)


def _grid(actions: dict[tuple[int, int], str]) -> str | None:
    down = sorted({first for first, _ in actions})
    across = sorted({second for _, second in actions})
    if len(down) > MAX_LINES or len(across) > MAX_WIDTH:
        return None
    rows = [["", *map(str, across)]]
    for first in down:
        row = [actions.get((first, second), _UNSEEN) for second in across]
        rows.append([str(first), *row])
    width = max(len(text) for row in rows for text in row)
    lines = [" ".join(text.rjust(width) for text in row) for row in rows]
    return "\n".join(["Actions, by the observation's first number (down) and second:", *lines])


def _listing(actions: dict[str, str]) -> str:
    return _two_columns([("observation", "action"), *actions.items()])


def _two_columns(rows: list[tuple[str, str]]) -> str:
    width = max(len(left) for left, _ in rows)
    return "\n".join(f"{left:<{width}}  {right}" for left, right in rows)
