"""A small policy as text that a person can read."""

from collections.abc import Callable, Collection, Hashable
from itertools import groupby
from numbers import Real
from typing import Any

from fvac.models.problem import Problem
from fvac.observations import hashable
from fvac.policies.thresholds import ThresholdPolicy

MAX_LINES, MAX_WIDTH = 64, 160
_MAX_OBSERVATIONS = 20_000
_UNSEEN = "·"

Actions = dict[Any, str]


def policy_text(
    problem: Problem, policy: Callable[[Any], Any], observations: Collection[Any]
) -> str | None:
    """The policy at these observations, or None if it has no form that fits on a screen."""
    if isinstance(policy, ThresholdPolicy):
        rows = [(str(own), str(count)) for own, count in enumerate(policy.thresholds)]
        return _table([("class", "admitted below"), *rows])
    if len(observations) > _MAX_OBSERVATIONS:
        return None
    text = problem.picture(policy) or _by_shape(policy, observations)
    lines = text.splitlines()
    return text if 0 < len(lines) <= MAX_LINES and max(map(len, lines)) <= MAX_WIDTH else None


def _by_shape(policy: Callable[[Any], Any], observations: Collection[Any]) -> str:
    seen = {_key(observation): observation for observation in observations}
    for fits, draw in ((_is_number, _runs), (_is_pair, _grid), (_is_name, _listing)):
        if seen and all(map(fits, seen)):
            return draw({key: str(policy(observation)) for key, observation in seen.items()})
    return ""


def _key(observation: Any) -> Hashable:
    key = hashable(observation)
    return key[0] if isinstance(key, tuple) and len(key) == 1 else key


def _is_number(key: Any) -> bool:
    return isinstance(key, Real)


def _is_pair(key: Any) -> bool:
    return isinstance(key, tuple) and len(key) == 2 and all(isinstance(n, int) for n in key)


def _is_name(key: Any) -> bool:
    return isinstance(key, str)


def _runs(actions: Actions) -> str:
    rows = [("observation", "action")]
    for action, group in groupby(sorted(actions), actions.__getitem__):
        first, *rest = (f"{key:.6g}" if isinstance(key, float) else str(key) for key in group)
        rows.append((f"{first} to {rest[-1]}" if rest else first, action))
    return _table(rows)


def _grid(actions: Actions) -> str:
    down, across = (sorted(set(numbers)) for numbers in zip(*actions, strict=True))
    if len(down) > MAX_LINES or len(across) > MAX_WIDTH:
        return ""
    rows = [["", *map(str, across)]]
    rows += [[str(one), *(actions.get((one, two), _UNSEEN) for two in across)] for one in down]
    width = max(len(text) for row in rows for text in row)
    lines = (" ".join(text.rjust(width) for text in row) for row in rows)
    return "\n".join(["Actions, by the observation's first number (down) and second:", *lines])


def _listing(actions: Actions) -> str:
    return _table([("observation", "action"), *actions.items()])


def _table(rows: list[tuple[str, str]]) -> str:
    width = max(len(left) for left, _ in rows)
    return "\n".join(f"{left:<{width}}  {right}" for left, right in rows)
