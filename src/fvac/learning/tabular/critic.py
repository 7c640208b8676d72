"""The critic: the TD fixed point of all the transitions so far, and the TD errors around it."""

import math
from typing import NamedTuple

import numpy as np

from fvac.jit import hot, inline, kernel
from fvac.learning.tabular.model import Empirical, span
from fvac.markov.leaky import LeakyChain


class Critique(NamedTuple):
    """A policy as the empirical model sees it."""

    gain: float  # its reward for each unit of the model's time: the objective's value
    scale: float  # the same for the rewards' sizes, against which errors are measured
    values: np.ndarray  # by cell: how much better it is to be there than to restart
    occupancy: np.ndarray  # by cell: the steps from there for each unit of time


class Errors(NamedTuple):
    """The TD errors of each cell and action."""

    advantages: np.ndarray  # their mean
    noise: np.ndarray  # their standard deviation
    doubt: np.ndarray  # the same, with an allowance for outcomes that have not been seen


def criticise(model: Empirical, actions: np.ndarray) -> Critique:
    bounds, targets, chances, means = _follow(model, actions)
    lapses, rewards, _, times = means
    chain = LeakyChain(bounds, targets, chances, lapses)
    occupancy = chain.occupancy(model.start)
    _, reward, size, time = (means * occupancy).sum(axis=1).tolist()
    time = time or 1.0  # nothing that is known to take time can be reached
    gain = reward / time
    return Critique(gain, size / time, chain.values(rewards - gain * times), occupancy / time)


@kernel
def _follow(model: Empirical, actions: np.ndarray) -> tuple[np.ndarray, ...]:
    """The chain that these actions make, as sparse rows, and four means for each cell."""
    cells, size = len(actions), 0
    bounds, targets = np.zeros(cells + 1, np.int64), np.empty(len(model.branches), np.int64)
    chances, means = np.empty(len(targets)), np.zeros((4, cells))
    for cell in range(cells):
        first, stop = span(model, cell, actions[cell])
        means[0, cell] = first == stop
        for index in range(first, stop):
            branch = model.branches[index]
            if branch.lapse < 1:
                targets[size], chances[size] = branch.target, branch.chance * (1 - branch.lapse)
                size += 1
            means[0, cell] += branch.chance * branch.lapse
            means[1, cell] += branch.chance * branch.reward
            means[2, cell] += branch.chance * max(abs(branch.reward), branch.reward_noise)
            means[3, cell] += branch.chance * branch.time
        bounds[cell + 1] = size
    return bounds, targets[:size], chances[:size], means


@inline
def td_error(model: Empirical, index: int, cell: int, gain: float, values: np.ndarray) -> float:
    branch = model.branches[index]
    after = values[branch.target] if branch.lapse < 1 else 0.0
    return branch.reward - gain * branch.time - branch.lapse * after + (after - values[cell])


def td_errors(model: Empirical, actions: np.ndarray, critique: Critique) -> Errors:
    errors = Errors(*np.zeros((3, *model.visits.shape)))
    _measure(model, actions, critique.gain, critique.values, errors)
    return errors


@hot
def _measure(
    model: Empirical, actions: np.ndarray, gain: float, values: np.ndarray, errors: Errors
) -> None:
    """After n visits, one outcome in n may be unseen, and be as large as the cell's usual step."""
    for cell in range(len(actions)):
        usual = _largest_term(model, cell, actions[cell], gain, values)
        for action in range(model.visits.shape[1]):
            first, stop = span(model, cell, action)
            mean = noise = 0.0
            for index in range(first, stop):
                mean += model.branches[index].chance * td_error(model, index, cell, gain, values)
            for index in range(first, stop):
                branch = model.branches[index]
                error = td_error(model, index, cell, gain, values) - mean
                if branch.reward_noise or branch.time_noise:
                    error = math.hypot(
                        math.hypot(error, branch.reward_noise), gain * branch.time_noise
                    )
                noise = math.hypot(noise, math.sqrt(branch.chance) * error)
            unseen = usual / math.sqrt(max(model.visits[cell, action], 1.0))
            errors.advantages[cell, action], errors.noise[cell, action] = mean, noise
            errors.doubt[cell, action] = math.hypot(noise, unseen)


@inline
def _largest_term(
    model: Empirical, cell: int, action: int, gain: float, values: np.ndarray
) -> float:
    """The largest TD error of a pair, or the largest of the two sides that cancel in one."""
    first, stop = span(model, cell, action)
    largest = 0.0
    for index in range(first, stop):
        branch, error = model.branches[index], td_error(model, index, cell, gain, values)
        paid = abs(branch.reward) + branch.reward_noise + abs(gain) * branch.time
        largest = max(largest, abs(error), paid)
    return largest
