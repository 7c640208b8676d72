"""The M/M/1/K queue, and its relative with Erlang service times."""

from functools import partial
from operator import eq

import numpy as np

from fvac.errors import require_count, require_positive
from fvac.jit import hot
from fvac.models.rates import RateModel, Transition, transition


def mm1k(capacity: int = 40, load: float = 0.5, phases: int = 1) -> RateModel:
    """One server and a finite queue; the event is that the queue is full.

    A service has mean 1, and is the sum of `phases` exponential times. The state is the phases
    still to serve, and the observation the jobs. Arrivals are tallied, and a blocked one earns 1.
    """
    require_count("capacity", capacity)
    require_positive("load", load)
    require_count("phases", phases)
    return RateModel(
        0,
        _moves,
        observe=None if phases == 1 else partial(_jobs, phases),
        states=capacity + 1,
        parameters=(capacity, load, phases),
        event=partial(eq, capacity),
    )


def _jobs(phases: int, work: int) -> int:
    return (work + phases - 1) // phases


@hot
def _moves(work: int, action: int, parameters: np.ndarray) -> tuple[Transition, ...]:
    capacity, load, phases = parameters
    full = work > (capacity - 1) * phases
    return (
        transition(load, work if full else work + int(phases), reward=full, tally=1.0),
        transition(phases if work > 0 else 0.0, work - 1),
    )
