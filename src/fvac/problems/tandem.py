"""Queues in series."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload

from fvac.errors import FvacError, require_count, require_positive
from fvac.jit import hot
from fvac.simulators.rates import RateModel, Transition, transition

Jobs = tuple[int, ...]


def tandem(
    arrival: float = 1.0, services: Sequence[float] = (4, 2), capacities: Sequence[int] = (60, 25)
) -> RateModel:
    """Queues in series that lose the jobs they have no room for; the event is a full last queue.

    Arrivals are tallied, and a lost job earns 1.
    """
    services, capacities = np.atleast_1d(services).tolist(), np.atleast_1d(capacities).tolist()
    if len(services) != len(capacities):
        raise FvacError("services and capacities must each have one number for every queue.")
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


def _last_holds(count: int, jobs: Jobs) -> bool:
    return jobs[-1] == count


@hot
def _moves(jobs: Jobs, action: int, parameters: np.ndarray) -> Iterator[Transition]:
    queues = len(jobs)
    for target in range(queues + 1):  # a job moves on to this queue, or out
        rate, after, lost = parameters[target], jobs, False
        if target > 0:
            rate, after = rate * (jobs[target - 1] > 0), added(after, target - 1, -1)
        if target < queues:
            lost = jobs[target] == parameters[1 + queues + target]
            after = added(after, target, 1 - lost)
        yield transition(rate, after, reward=lost, tally=target == 0)


def added(counts: Jobs, index: int, change: int) -> Jobs:
    """The tuple with one count changed."""
    return (*counts[:index], counts[index] + change, *counts[index + 1 :])


@overload(added)
def _compiled_added(counts, index, change) -> Any:  # type: ignore[no-untyped-def]
    return lambda counts, index, change: tuple_setitem(counts, index, counts[index] + change)
