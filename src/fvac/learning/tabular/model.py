"""The empirical model: what the transitions so far say about each cell and action.

All three objectives become one, the ratio of reward to *time* in a process that restarts. Time is
a step's duration under the average objective. Under the others it is the chance that the step ends
the episode, or the share of the future that it discounts, so the ratio is the mean return.
"""

import math
from typing import NamedTuple

import numpy as np

from fvac.jit import hot, inline
from fvac.learning.contract import Task
from fvac.particles.experience import END, Experience

_NUMBERS = "chance", "lapse", "reward", "reward_noise", "time", "time_noise"
# `lapse` is the chance of a restart in place of the target. Noise is a standard deviation.
BRANCH = np.dtype([("target", np.int64), *((name, float) for name in _NUMBERS)])


class Empirical(NamedTuple):
    visits: np.ndarray  # (cells, actions)
    bounds: np.ndarray  # the branches of cell s and action a begin at bounds[s * actions + a]
    branches: np.ndarray  # of BRANCH
    start: np.ndarray  # (cells,): the law of the first cell


def horizon(task: Task) -> float:
    """The mean steps before the model lets an episode lapse, which gives every policy a value.

    It grows with the data, so its bias washes out. Under a time limit it stays at a few times that,
    which favours the policies that end in time.
    """
    steps, limit = float(task.engine.steps), task.engine.problem.time_limit
    if task.objective == "average":
        return min(max(steps**2, 1e3), 1e10)  # beyond that, rounding hides a lesser class's choices
    return 3.0 * limit if limit else max(steps**3, 1e3)


def empirical_model(seen: Experience, cells: int, objective: str, horizon: float) -> Empirical:
    """The model of plain frequencies, in which each step also lapses once in `horizon`."""
    visits, starts = seen.visits[:cells], seen.starts[:cells]
    bounds, branches = np.zeros(visits.size + 1, np.int64), np.empty(seen.size[0] - 1, BRANCH)
    model = Empirical(visits, bounds, branches, starts / max(starts.sum(), 1))
    _list_branches(seen, model)
    _set_lapses(model, visits.sum(axis=1) > 0, 1 / horizon, objective == "average")
    return model


@inline
def span(model: Empirical, cell: int, action: int) -> tuple[int, int]:
    """Where this pair's branches begin and stop."""
    pair = cell * model.visits.shape[1] + action
    return model.bounds[pair], model.bounds[pair + 1]


@hot
def _list_branches(seen: Experience, model: Empirical) -> None:
    size, (cells, actions) = 0, model.visits.shape
    for cell in range(cells):
        for action in range(actions):
            number = seen.heads[cell, action]
            while number:
                outcome, branch = seen.outcomes[number], model.branches[size]
                branch.target, branch.chance = (
                    outcome.target,
                    outcome.count / seen.visits[cell, action],
                )
                branch.reward, branch.time = outcome.reward, outcome.time
                branch.reward_noise = outcome.reward_spread / math.sqrt(outcome.count)
                branch.time_noise = outcome.time_spread / math.sqrt(outcome.count)
                number, size = outcome.next, size + 1
            model.bounds[cell * actions + action + 1] = size


@hot
def _set_lapses(model: Empirical, tried: np.ndarray, lapse: float, average: bool) -> None:
    """A step into a cell where nothing has been tried counts as an end."""
    for branch in model.branches:
        ends = branch.target == END or not tried[branch.target]
        branch.lapse = 1.0 if ends else lapse if average else lapse + (1 - lapse) * branch.time
        if not average:
            branch.time, branch.time_noise = branch.lapse, branch.time_noise * (not ends)
