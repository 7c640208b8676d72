"""Two queues and a router, for which an overflow is rare and ruinous."""

import numpy as np

from fvac.errors import require_count, require_probability
from fvac.jit import hot
from fvac.models.rates import RateModel, Transition, transition

FIRST, SECOND, AWAY = range(3)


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
    room = capacity if room is None else room
    require_count("capacity", capacity)
    require_count("room", room, capacity)
    for name, value in (("arrival", arrival), ("first", first), ("second", second)):
        require_probability(name, value)
    require_probability("arrival + first + second", round(arrival + first + second, 12))
    idle = round(1 - arrival - first - second, 12)
    parameters = capacity, room, arrival, first, second, idle, reject_cost, overflow_cost
    return RateModel((0, 0), _moves, 3, states=(room + 1) ** 2, parameters=parameters)


@hot
def _moves(jobs: tuple[int, int], action: int, parameters: np.ndarray) -> tuple[Transition, ...]:
    capacity, room, arrival, first, second, idle, reject_cost, overflow_cost = parameters
    one, two = jobs
    joined = one + (action == FIRST and one < room), two + (action == SECOND and two < room)
    cost = reject_cost if action == AWAY else overflow_cost * (jobs[action] >= capacity)
    return (
        transition(arrival, joined, -cost),
        transition(first, (max(one - 1, 0), two)),
        transition(second, (one, max(two - 1, 0))),
        transition(idle, jobs),
    )
