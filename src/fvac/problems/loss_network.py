"""Classes of job that share servers and cannot wait."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fvac.errors import FvacError, require_count, require_positive
from fvac.jit import hot
from fvac.models.job_classes import JobClasses
from fvac.models.rates import RateModel, Transition, transition
from fvac.problems.counts import Counts, added, one_for_each

MAX_CLASSES = 8


class LossNetwork(RateModel):
    @property
    def classes(self) -> JobClasses:
        return JobClasses(positions=range(len(self.start)), actions=range(self.actions))


def loss_network(
    servers: int = 6,
    arrivals: Sequence[float] = (1, 5),
    services: Sequence[float] = (10 / 3, 50),
    costs: Sequence[float] = (2e3, 2e5),
) -> LossNetwork:
    """Choose which classes of job to admit to shared servers; each job turned away costs.

    Bit i of the action admits class i. Arrivals are tallied, and time is scaled so that they
    come at rate 1 in all: the reward per unit of time is the reward per arrival.
    """
    require_count("servers", servers)
    arrivals, services, costs = one_for_each(
        "class", arrivals=arrivals, services=services, costs=costs
    )
    classes = len(arrivals)
    if classes > MAX_CLASSES:
        raise FvacError(f"A loss network has at most {MAX_CLASSES} classes, not {classes}.")
    for value in (*arrivals, *services, *costs):
        require_positive("each rate and cost", value)
    rates = np.divide([*arrivals, *services], sum(arrivals))
    return LossNetwork(
        (0,) * classes,
        _moves,
        actions=2**classes,
        states=math.comb(servers + classes, classes),
        parameters=(*rates, *costs, servers),
    )


@hot
def _moves(jobs: Counts, action: int, parameters: np.ndarray) -> Iterator[Transition]:
    classes = len(jobs)
    servers = parameters[-1]
    free = sum(jobs) < servers
    for job_class in range(classes):
        arrival = parameters[job_class]
        service = parameters[classes + job_class]
        cost = parameters[2 * classes + job_class]
        if free and action >> job_class & 1:
            admitted, reward = 1, 0.0
        else:
            admitted, reward = 0, -cost
        yield transition(arrival, added(jobs, job_class, admitted), reward, tally=1.0)
        yield transition(service * jobs[job_class], added(jobs, job_class, -1))
