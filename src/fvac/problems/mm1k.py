"""The M/M/1/K queue."""

from functools import partial
from operator import eq

import numpy as np

from fvac.errors import require_count, require_positive
from fvac.jit import hot
from fvac.simulators.rates import RateModel, Transition, transition


def mm1k(capacity: int = 40, load: float = 0.5) -> RateModel:
    """One server and a finite queue; the event is that the queue is full.

    Arrivals are tallied, and a blocked one earns 1.
    """
    require_count("capacity", capacity)
    require_positive("load", load)
    return RateModel(
        0, _moves, states=capacity + 1, parameters=(capacity, load), event=partial(eq, capacity)
    )


@hot
def _moves(jobs: int, action: int, parameters: np.ndarray) -> tuple[Transition, ...]:
    capacity, load = parameters
    return (
        transition(load, jobs + (jobs < capacity), reward=jobs == capacity, tally=1.0),
        transition(jobs > 0, jobs - 1),
    )
