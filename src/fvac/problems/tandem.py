"""Queues in series."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from fvac.errors import require_count, require_positive
from fvac.jit import hot
from fvac.models.rates import RateModel, Transition, transition
from fvac.problems.counts import Counts, added, one_for_each


def tandem(
    arrival: float = 1.0, services: Sequence[float] = (4, 2), capacities: Sequence[int] = (60, 25)
) -> RateModel:
    """Queues in series that lose the jobs they have no room for; the event is a full last queue.

    Arrivals are tallied, and a lost job earns 1.
    """
    services, capacities = one_for_each("queue", services=services, capacities=capacities)
    require_positive("arrival", arrival)
    for service, capacity in zip(services, capacities, strict=True):
        require_positive("each service rate", service)
        require_count("each capacity", capacity)
    return RateModel(
        (0,) * len(services),
        _moves,
        states=math.prod(capacity + 1 for capacity in capacities),
        parameters=(arrival, *services, *capacities),
        event=partial(_last_holds, capacities[-1]),
    )


def _last_holds(count: int, jobs: Counts) -> bool:
    return jobs[-1] == count


@hot
def _moves(jobs: Counts, action: int, parameters: np.ndarray) -> Iterator[Transition]:
    queues = len(jobs)
    for target in range(queues + 1):  # a job moves on to this queue, or out
        rate = parameters[target]  # of arrivals, or of service at the queue before
        after = jobs
        lost = False
        if target > 0:
            if jobs[target - 1] == 0:
                rate = 0.0
            after = added(after, target - 1, -1)
        if target < queues:
            capacity = parameters[1 + queues + target]
            lost = jobs[target] == capacity
            after = added(after, target, 0 if lost else 1)
        yield transition(rate, after, reward=lost, tally=target == 0)
