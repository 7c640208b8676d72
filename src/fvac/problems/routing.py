"""Two queues and a router, for which an overflow is rare and ruinous."""

import numpy as np

from fvac.errors import require_count, require_probability
from fvac.jit import hot
from fvac.models.rates import RateModel, Transition, transition

FIRST, SECOND, AWAY = range(3)
_DIGITS = 12  # sums are rounded, so that probabilities that add up to 1 on paper do in floats


def routing(
    capacity: int = 12,
    arrival: float = 0.3,
    first: float = 0.3,
    second: float = 0.4,
    reject_cost: float = 1.0,
    overflow_cost: float = 1e9,
    room: int | None = None,
) -> RateModel:
    """Send each arrival to queue 1, to queue 2, or away at a cost; a full queue costs far more.

    With `room`, the queues may grow that far, and each arrival at or beyond `capacity` pays.
    """
    if room is None:
        room = capacity
    require_count("capacity", capacity)
    require_count("room", room, capacity)
    for name, value in (("arrival", arrival), ("first", first), ("second", second)):
        require_probability(name, value)
    require_probability("arrival + first + second", round(arrival + first + second, _DIGITS))
    idle = round(1 - arrival - first - second, _DIGITS)
    parameters = capacity, room, arrival, first, second, idle, reject_cost, overflow_cost
    return RateModel((0, 0), _moves, actions=3, states=(room + 1) ** 2, parameters=parameters)


@hot
def _moves(jobs: tuple[int, int], action: int, parameters: np.ndarray) -> tuple[Transition, ...]:
    capacity, room, arrival, first, second, idle, reject_cost, overflow_cost = parameters
    one, two = jobs
    joined = (
        one + 1 if action == FIRST and one < room else one,
        two + 1 if action == SECOND and two < room else two,
    )
    if action == AWAY:
        cost = reject_cost
    elif jobs[action] >= capacity:
        cost = overflow_cost
    else:
        cost = 0.0
    return (
        transition(arrival, joined, -cost),
        transition(first, (max(one - 1, 0), two)),
        transition(second, (one, max(two - 1, 0))),
        transition(idle, jobs),
    )
