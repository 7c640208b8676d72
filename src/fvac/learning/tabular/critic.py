"""The critic: policy evaluation in the empirical model of all the transitions so far.

All three objectives become one, the ratio of reward to *time* in a process that restarts. Time is
a step's duration under the average objective. Under the others it is the probability that the step
ends the episode, or the share of the future that it discounts, so the ratio is the mean return.
"""

from typing import NamedTuple

import numpy as np

from fvac.empirical.counts import END
from fvac.empirical.evaluation import follow, td_error, td_errors
from fvac.empirical.model import EmpiricalModel, empirical_model, span
from fvac.jit import hot
from fvac.learning.task import Task
from fvac.markov.objective import Objective
from fvac.markov.restarting import ChainEvaluation, evaluate_chain

_SHORTEST_HORIZON = 1e3
_LONGEST_AVERAGE_HORIZON = 1e10  # beyond that, rounding hides the choices in a lesser class
_TIME_LIMITS = 3.0


class Advantages(NamedTuple):
    """A policy's TD errors, by cell and action."""

    mean: np.ndarray
    deviation: np.ndarray  # the standard deviation
    cautious_deviation: np.ndarray  # the same, with an allowance for outcomes not yet seen
    scale: float  # the gain if every reward counted by its size, to measure errors against


def horizon(task: Task) -> float:
    """The mean steps before the model restarts by itself, which gives every policy a value.

    It grows with the data, so its bias washes out. Under a time limit it stays at a few times that,
    which favours the policies that end in time.
    """
    steps = float(task.engine.steps)
    if task.objective.is_average:
        return min(max(steps**2, _SHORTEST_HORIZON), _LONGEST_AVERAGE_HORIZON)
    time_limit = task.engine.problem.time_limit
    return _TIME_LIMITS * time_limit if time_limit else max(steps**3, _SHORTEST_HORIZON)


def restarting_model(
    entries: np.ndarray, starts: np.ndarray, actions: int, objective: Objective, horizon: float
) -> EmpiricalModel:
    """The model of plain frequencies, in which each step also restarts once in `horizon`."""
    model = empirical_model(entries, starts / (starts.sum() or 1), actions)
    tried = model.visits.sum(axis=1) > 0
    _set_restarts(model, tried, 1 / horizon, objective.is_average, objective.is_discounted)
    return model


def evaluate_policy(model: EmpiricalModel, actions: np.ndarray) -> ChainEvaluation:
    """A cell's bias is how much better it is to be there than to restart."""
    return evaluate_chain(follow(model, actions))


def advantages(
    model: EmpiricalModel, actions: np.ndarray, evaluation: ChainEvaluation
) -> Advantages:
    """After n visits, one outcome in n may be unseen, and be as large as the cell's usual step."""
    errors = td_errors(model, evaluation.gain, evaluation.bias)
    largest, reward_sizes = np.zeros((2, len(actions)))
    _measure_steps(model, actions, evaluation.gain, evaluation.bias, largest, reward_sizes)
    unseen = largest[:, None] / np.sqrt(np.maximum(model.visits, 1))
    scale = float((evaluation.occupancy * reward_sizes).sum())
    return Advantages(errors.mean, errors.deviation, np.hypot(errors.deviation, unseen), scale)


@hot
def _set_restarts(
    model: EmpiricalModel, tried: np.ndarray, least: float, is_average: bool, is_discounted: bool
) -> None:
    """A step into a cell where nothing has been tried counts as an end."""
    for branch in model.branches:
        ends = branch.target == END or not tried[branch.target]
        if ends:
            branch.restart = 1.0
        elif is_discounted:
            branch.restart = least + (1 - least) * branch.time
        else:
            branch.restart = least
        if not is_average:
            branch.time = branch.restart
            if ends or not is_discounted:
                branch.time_deviation = 0.0


@hot
def _measure_steps(
    model: EmpiricalModel,
    actions: np.ndarray,
    gain: float,
    bias: np.ndarray,
    largest: np.ndarray,
    reward_sizes: np.ndarray,
) -> None:
    """For each cell's action: the mean size of a reward, and the largest term of a TD error."""
    for cell in range(len(actions)):
        first, stop = span(model, cell, actions[cell])
        for index in range(first, stop):
            branch = model.branches[index]
            error = abs(td_error(model, index, cell, gain, bias))
            earned = abs(branch.reward) + branch.reward_deviation + abs(gain) * branch.time
            largest[cell] = max(largest[cell], error, earned)
            size = max(abs(branch.reward), branch.reward_deviation)
            reward_sizes[cell] += branch.probability * size
