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
        2**classes,
        states=math.comb(servers + classes, classes),
        parameters=(*rates, *costs, servers),
    )


@hot
def _moves(jobs: Counts, action: int, parameters: np.ndarray) -> Iterator[Transition]:
    classes, free = len(jobs), sum(jobs) < parameters[-1]
    for own in range(classes):
        admitted = free * (action >> own & 1)
        reward = (admitted - 1) * parameters[2 * classes + own]
        yield transition(parameters[own], added(jobs, own, admitted), reward, tally=1.0)
        yield transition(parameters[classes + own] * jobs[own], added(jobs, own, -1))
