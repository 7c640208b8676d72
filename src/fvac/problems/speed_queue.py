"""A queue with a costly fast server, whose rare overflow decides when to use it."""

import numpy as np

from fvac.errors import require_count, require_probability
from fvac.jit import hot
from fvac.models.rates import RateModel, Transition, transition

SLOW, FAST = range(2)


def speed_queue(
    capacity: int = 30,
    arrival: float = 0.2,
    slow: float = 0.45,
    fast: float = 0.7,
    fast_cost: float = 1.0,
    overflow_cost: float = 1e13,
    room: int | None = None,
) -> RateModel:
    """Serve slowly for free, or fast at a cost; an arrival at a full queue costs far more.

    With `room`, the queue may grow that far, and each arrival at or beyond `capacity` pays.
    """
    if room is None:
        room = capacity
    require_count("capacity", capacity)
    require_count("room", room, capacity)
    for name, value in (("arrival", arrival), ("slow", slow), ("fast", fast)):
        require_probability(name, value)
    require_probability("arrival plus either service probability", arrival + max(slow, fast))
    parameters = capacity, room, arrival, slow, fast, fast_cost, overflow_cost
    return RateModel(0, _moves, actions=2, states=room + 1, parameters=parameters)


@hot
def _moves(jobs: int, action: int, parameters: np.ndarray) -> tuple[Transition, ...]:
    capacity, room, arrival, slow, fast, fast_cost, overflow_cost = parameters
    service, cost = (fast, fast_cost) if action == FAST else (slow, 0.0)
    penalty = overflow_cost if jobs >= capacity else 0.0
    return (
        transition(arrival, jobs + 1 if jobs < room else jobs, -cost - penalty),
        transition(service, max(jobs - 1, 0), -cost),
        transition(1 - (arrival + service), jobs, -cost),
    )
