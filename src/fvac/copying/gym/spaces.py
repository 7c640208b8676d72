"""What fvac reads from Gymnasium's spaces."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from fvac.copying.deep import duplicate
from fvac.errors import FvacError
from fvac.models.spaces import Spaces
from fvac.observations import Observation

MAX_ACTIONS = 10_000
_COUNT_BITS = 63  # a count of observations must fit a signed 64-bit integer


def describe(actions: spaces.Space[Any], observations: spaces.Space[Any]) -> Spaces:
    if isinstance(actions, spaces.MultiBinary):
        actions = spaces.MultiDiscrete(np.full(actions.shape, 2), actions.dtype)
    if not isinstance(actions, spaces.Discrete | spaces.MultiDiscrete):
        raise FvacError(
            f"fvac needs Discrete or MultiDiscrete actions, and this environment has {actions}. "
            "Continuous actions can be cut into a few with gymnasium.wrappers.DiscretizeAction."
        )
    sizes = actions.n if isinstance(actions, spaces.Discrete) else actions.nvec
    first_part = next(parts(observations))
    result = Spaces(
        sizes=sizes.tolist(),
        start=actions.start.tolist(),
        dtype=str(actions.dtype),
        dimensions=len(first_part.shape or ()),
    )
    if result.count > MAX_ACTIONS:
        raise FvacError(f"{actions} has {result.count:,} actions; the limit is {MAX_ACTIONS:,}.")
    return result


def parts(space: spaces.Space[Any]) -> Iterator[spaces.Space[Any]]:
    """The spaces that are neither Dict nor Tuple, in the order of their names or places."""
    if isinstance(space, spaces.Dict):
        for name in sorted(space):
            yield from parts(space[name])
    elif isinstance(space, spaces.Tuple):
        for part in space:
            yield from parts(part)
    else:
        yield space


def is_real(space: spaces.Space[Any]) -> bool:
    return any(isinstance(part, spaces.Box) and part.dtype.kind == "f" for part in parts(space))


def size(space: spaces.Space[Any]) -> int | None:
    """How many observations there are, or None if they are endless or too many to count."""
    sizes: list[float] = []
    for part in parts(space):
        if isinstance(part, spaces.Discrete):
            sizes.append(int(part.n))
        elif isinstance(part, spaces.MultiDiscrete):
            sizes += part.nvec.ravel().tolist()
        elif isinstance(part, spaces.MultiBinary):
            sizes += [2] * math.prod(part.shape)
        elif isinstance(part, spaces.Box) and not is_real(part):
            sizes += (part.high.astype(float) - part.low + 1).ravel().tolist()
        else:
            return None
    if np.log2(sizes).sum() < _COUNT_BITS:
        return math.prod(map(int, sizes))
    return None


def keeper(space: spaces.Space[Any]) -> Callable[[Observation], Observation]:
    """The function that turns an observation into one that later steps leave alone."""
    if isinstance(space, spaces.Discrete):
        return int
    if isinstance(space, spaces.Dict):
        named = {name: keeper(part) for name, part in space.items()}
        return lambda value: {name: keep(value[name]) for name, keep in named.items()}
    if isinstance(space, spaces.Tuple):
        keepers = [keeper(part) for part in space]
        if set(keepers) == {int}:
            return lambda value: tuple(map(int, value))
        return lambda value: tuple(keep(item) for keep, item in zip(keepers, value, strict=True))
    if isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
        return _real_array if is_real(space) else np.array
    return duplicate


def _real_array(value: Observation) -> np.ndarray:
    kept = np.array(value)
    if math.isnan(np.vdot(kept, kept)):  # quicker than np.isnan(kept).any()
        raise ValueError(f"the observation {kept} holds NaN")
    return kept
