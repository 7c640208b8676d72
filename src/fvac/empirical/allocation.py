"""Sharing out steps by water-filling."""

import numpy as np

from fvac.jit import hot


def allocate(weights: np.ndarray, visits: np.ndarray, steps: int, point: float) -> np.ndarray:
    """Share out `steps` so that visits come as near as they can to being proportional to weights.

    The shares are rounded systematically, from the uniform number `point`.
    """
    allocation = np.zeros(weights.shape, np.int64)
    largest = weights.max(initial=0)
    if steps and largest:
        _fill((weights / largest).ravel(), visits.ravel(), steps, point, allocation.ravel())
    return allocation


@hot
def _fill(
    weights: np.ndarray, visits: np.ndarray, steps: int, point: float, allocation: np.ndarray
) -> None:
    level, lower = np.inf, 1e300
    while lower < level:  # Newton's method, from above, on a convex broken line
        level = lower
        weight, filled = 0.0, float(steps)
        for pair in range(len(weights)):
            if level * weights[pair] > visits[pair]:
                weight += weights[pair]
                filled += visits[pair]
        lower = filled / weight
    for pair in range(len(weights)):
        point += max(level * weights[pair] - visits[pair], 0.0)
        allocation[pair] = min(int(point), steps)
        point -= int(point)
        steps -= allocation[pair]
