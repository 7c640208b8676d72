"""Policy evaluation in the empirical model: the chain that a policy makes, and its TD errors.

    δ = reward − gain · time + bias(next cell) − bias(cell)

`markov.restarting.evaluate_chain` gives the gain and the bias at which δ has the mean 0.
"""

import math
from typing import NamedTuple

import numpy as np

from fvac.empirical.model import EmpiricalModel, span
from fvac.jit import hot, inline, kernel
from fvac.markov.restarting import RestartingChain


class TDErrors(NamedTuple):
    """By cell and action."""

    mean: np.ndarray  # the action's advantage
    deviation: np.ndarray  # the standard deviation


def follow(model: EmpiricalModel, actions: np.ndarray) -> RestartingChain:
    """The chain in which each cell takes its action. An untried one restarts at once."""
    indptr, indices, data, restarts, rewards, times = _follow(model, actions)
    return RestartingChain(indptr, indices, data, restarts, model.start, rewards, times)


def td_errors(model: EmpiricalModel, gain: float, bias: np.ndarray) -> TDErrors:
    """The bias of a restart is taken to be 0."""
    errors = TDErrors(np.zeros(model.visits.shape), np.zeros(model.visits.shape))
    _td_moments(model, gain, bias, errors)
    return errors


@inline
def td_error(model: EmpiricalModel, index: int, cell: int, gain: float, bias: np.ndarray) -> float:
    """The mean for one branch of the cell. Close biases are subtracted first, to keep digits."""
    branch = model.branches[index]
    after = bias[branch.target] if branch.restart < 1 else 0.0
    return branch.reward - gain * branch.time - branch.restart * after + (after - bias[cell])


@kernel
def _follow(model: EmpiricalModel, actions: np.ndarray) -> tuple[np.ndarray, ...]:
    cells = len(actions)
    indptr = np.zeros(cells + 1, np.int64)
    indices, data = np.empty(len(model.branches), np.int64), np.empty(len(model.branches))
    restarts, rewards, times = np.zeros(cells), np.zeros(cells), np.zeros(cells)
    size = 0
    for cell in range(cells):
        first, stop = span(model, cell, actions[cell])
        if first == stop:
            restarts[cell] = 1
        for index in range(first, stop):
            branch = model.branches[index]
            if branch.restart < 1:
                indices[size] = branch.target
                data[size] = branch.probability * (1 - branch.restart)
                size += 1
            restarts[cell] += branch.probability * branch.restart
            rewards[cell] += branch.probability * branch.reward
            times[cell] += branch.probability * branch.time
        indptr[cell + 1] = size
    return indptr, indices[:size], data[:size], restarts, rewards, times


@hot
def _td_moments(model: EmpiricalModel, gain: float, bias: np.ndarray, errors: TDErrors) -> None:
    """Squares are added up by `hypot`, since they could overflow or vanish."""
    cells, actions = model.visits.shape
    for cell in range(cells):
        for action in range(actions):
            first, stop = span(model, cell, action)
            mean = deviation = 0.0
            for index in range(first, stop):
                mean += model.branches[index].probability * td_error(model, index, cell, gain, bias)
            for index in range(first, stop):
                branch = model.branches[index]
                error = td_error(model, index, cell, gain, bias) - mean
                if branch.reward_deviation or branch.time_deviation:
                    error = math.hypot(error, _deviation_within(model, index, gain))
                deviation = math.hypot(deviation, math.sqrt(branch.probability) * error)
            errors.mean[cell, action] = mean
            errors.deviation[cell, action] = deviation


@inline
def _deviation_within(model: EmpiricalModel, index: int, gain: float) -> float:
    """That of reward − gain · time. It keeps its digits if reward is time and the gain near 1."""
    branch = model.branches[index]
    of_time = gain * branch.time_deviation
    along = branch.reward_deviation - branch.correlation * of_time
    return math.hypot(along, of_time * math.sqrt(1 - branch.correlation**2))
