"""Admission to one queue, where a rejection costs more the longer the queue is."""

import math
import sys

import numpy as np

from fvac.errors import FvacError, require_count, require_positive
from fvac.jit import hot
from fvac.models.job_classes import JobClasses
from fvac.models.rates import RateModel, Transition, transition

REJECT, ADMIT = range(2)
_ROOM_PAST_REF = 20  # jobs, in a queue of the default capacity


class Admission(RateModel):
    classes = JobClasses(positions=(0,), actions=(REJECT, ADMIT))


def admission(
    ref: int = 18,
    load: float = 0.7,
    cost: float = 5.0,
    growth: float = 3.0,
    capacity: int | None = None,
) -> Admission:
    """Admit arrivals to a queue or not; rejecting at x jobs costs cost * (1 + growth^(x - ref)).

    A full queue, by default of ref + 20 jobs, rejects whatever the action. Arrivals are tallied,
    and come at rate 1, so that the reward per unit of time is the reward per arrival.
    """
    require_count("ref", ref, 0)
    if capacity is None:
        capacity = ref + _ROOM_PAST_REF
    require_count("capacity", capacity)
    for name, value in (("load", load), ("cost", cost), ("growth", growth)):
        require_positive(name, value)
    digits = max((jobs - ref) * math.log10(growth) for jobs in (0, capacity))
    if digits > sys.float_info.max_10_exp:
        raise FvacError("growth^(jobs - ref) is too large for a floating-point number.")
    parameters = capacity, 1 / load, cost, growth, ref
    return Admission(0, _moves, actions=2, states=capacity + 1, parameters=parameters)


@hot
def _moves(jobs: int, action: int, parameters: np.ndarray) -> tuple[Transition, ...]:
    capacity, service, cost, growth, ref = parameters
    if action == ADMIT and jobs < capacity:
        after, reward = jobs + 1, 0.0
    else:
        after, reward = jobs, -cost * (1 + growth ** (jobs - ref))
    return (
        transition(1.0, after, reward, tally=1.0),
        transition(service if jobs > 0 else 0.0, jobs - 1),
    )
