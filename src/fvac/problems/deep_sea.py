"""Deep sea: one path in 2^size finds the treasure, and every step along it costs."""

import numpy as np

from fvac.errors import FvacError, require_count
from fvac.jit import hot
from fvac.models.rates import RateModel, Transition, transition

MAX_SIZE = 1000
_TREASURE = 1.0
_PATH_COST = 0.01  # of going right on every row


def deep_sea(size: int = 30, seed: int = 0) -> RateModel:
    """Go right on every row to reach the treasure; each cell shuffles the two actions."""
    require_count("size", size)
    require_count("seed", seed, 0)
    if size > MAX_SIZE:
        raise FvacError(f"size must be at most {MAX_SIZE}, not {size}.")
    rightward = np.random.default_rng(seed).integers(2, size=size * size)
    parameters = np.append(size, rightward)
    return RateModel(0, _moves, actions=2, states=size * size, parameters=parameters)


@hot
def _moves(place: int, action: int, parameters: np.ndarray) -> tuple[Transition]:
    size = int(parameters[0])
    row, column = divmod(place, size)
    if action == parameters[1 + place]:  # this cell's action for going right
        treasure = _TREASURE if place == size * size - 1 else 0.0
        reward = treasure - _PATH_COST / size
        column += 1
    else:
        reward = 0.0
        column = max(column - 1, 0)
    after = 0 if row == size - 1 else (row + 1) * size + column
    return (transition(1.0, after, reward),)
