"""The empirical model: what the transitions so far say about each cell and action.

All three objectives become one, the ratio of reward to *time* in a process that restarts. Time is
a step's duration under the average objective. Under the others it is the chance that the step ends
the episode, or the share of the future that it discounts, so the ratio is the mean return.
"""

import math
from typing import NamedTuple

import numpy as np

from fvac.jit import hot, inline
from fvac.particles.experience import END, Experience

DONORS = 3  # the most visited actions of a cell, whose counts the others may share
DIRECTIONS = 4  # an outcome is an older cell, the same cell, a newer cell or the end

_NUMBERS = "chance", "lapse", "reward", "reward_noise", "time", "time_noise"
# `lapse` is the chance of a restart in place of the target. Noise is a standard deviation.
BRANCH = np.dtype([("target", np.int64), *((name, float) for name in _NUMBERS)])


class Empirical(NamedTuple):
    visits: np.ndarray  # (cells, actions)
    bounds: np.ndarray  # the branches of cell s and action a begin at bounds[s * actions + a]
    branches: np.ndarray  # of BRANCH
    start: np.ndarray  # (cells,): the law of the first cell


def empirical_model(
    seen: Experience, cells: int, objective: str, horizon: float, agreement: np.ndarray
) -> Empirical:
    """The model in which each step also lapses with probability 1 / `horizon`.

    `agreement` is, by direction, the prior chance that two actions which share an outcome give it
    the same probability. It gets one step of expectation-maximisation, in place.
    """
    visits, starts = seen.visits[:cells], seen.starts[:cells]
    bounds, branches = np.zeros(visits.size + 1, np.int64), np.empty(seen.size[0] - 1, BRANCH)
    model = Empirical(visits, bounds, branches, starts / max(starts.sum(), 1))
    _list_branches(seen, model)
    votes = np.full((2, DIRECTIONS), 0.5)
    scratch = np.zeros((DONORS, cells + 1)), np.zeros(cells + 1), np.zeros(DONORS, np.int64)
    _share_counts(model, agreement, votes, *scratch)
    agreement[:] = votes[0] / votes.sum(axis=0)
    tried = visits @ np.ones(visits.shape[1]) > 0
    _set_lapses(model, tried, 1 / horizon, objective == "average", objective == "discounted")
    return model


@hot
def _list_branches(seen: Experience, model: Empirical) -> None:
    """Fill in the branches, with counts in place of chances."""
    size, actions = 0, model.visits.shape[1]
    for pair in range(model.visits.size):
        number = seen.heads[pair // actions, pair % actions]
        while number:
            outcome, branch = seen.outcomes[number], model.branches[size]
            branch.target, branch.chance = outcome.target, outcome.count
            branch.reward, branch.time = outcome.reward, outcome.time
            branch.reward_noise = outcome.reward_spread / math.sqrt(outcome.count)
            branch.time_noise = outcome.time_spread / math.sqrt(outcome.count)
            number, size = outcome.next, size + 1
        model.bounds[pair + 1] = size


@hot
def _set_lapses(
    model: Empirical, tried: np.ndarray, lapse: float, average: bool, discounted: bool
) -> None:
    """A step into a cell where nothing has been tried counts as an end."""
    for index in range(len(model.branches)):
        branch = model.branches[index]
        if branch.target == END or not tried[branch.target]:
            branch.lapse = 1.0
        else:
            branch.lapse = lapse + (1 - lapse) * branch.time if discounted else lapse
        if not average:
            branch.time = branch.lapse
            branch.time_noise *= discounted and branch.lapse < 1


@hot
def _share_counts(
    model: Empirical,
    agreement: np.ndarray,
    votes: np.ndarray,
    counts: np.ndarray,
    freedom: np.ndarray,
    donors: np.ndarray,
) -> None:
    """Turn counts into chances. `counts[rank, target]` is scratch for the donors' counts."""
    cells, actions = model.visits.shape
    for cell in range(cells):
        first = cell * actions
        for rank in range(DONORS):
            donors[rank] = _most_visited(model.visits, cell, donors, rank)
            if donors[rank] >= 0:
                pair = first + donors[rank]
                for index in range(model.bounds[pair], model.bounds[pair + 1]):
                    counts[rank, model.branches[index].target] = model.branches[index].chance
        for action in range(actions):
            _pool(model, cell, action, agreement, votes, counts, freedom, donors)
        for index in range(model.bounds[first], model.bounds[first + actions]):
            for rank in range(DONORS):
                counts[rank, model.branches[index].target] = 0


@inline
def _most_visited(visits: np.ndarray, cell: int, donors: np.ndarray, rank: int) -> int:
    """The most visited action that is not among the first `rank` donors, or -1."""
    best, most = -1, 0.0
    for action in range(visits.shape[1]):
        taken = False
        for earlier in range(rank):
            taken |= donors[earlier] == action
        if visits[cell, action] > most and not taken:
            best, most = action, visits[cell, action]
    return best


@inline
def _pool(
    model: Empirical,
    cell: int,
    action: int,
    agreement: np.ndarray,
    votes: np.ndarray,
    counts: np.ndarray,
    freedom: np.ndarray,
    donors: np.ndarray,
) -> None:
    """Add each donor's count of an outcome, weighed by the posterior chance that the two agree.

    The outcomes that are not shared make up the sum to 1, as they would by maximum likelihood.
    """
    pair, visits = cell * model.visits.shape[1] + action, model.visits[cell, action]
    first, stop = model.bounds[pair], model.bounds[pair + 1]
    lack, free, total = 1.0, 0.0, 0.0
    for index in range(first, stop):
        branch = model.branches[index]
        direction = 3 if branch.target == END else 1 + np.sign(branch.target - cell)
        count, trials, alone = branch.chance, visits, 1.0
        for rank in range(DONORS if stop - first > 1 else 0):
            if counts[rank, branch.target] and donors[rank] != action:
                other, others = counts[rank, branch.target], model.visits[cell, donors[rank]]
                odds = agreement[direction] * _evidence(branch.chance, visits, other, others)
                same = odds / (odds + 1 - agreement[direction])
                votes[0, direction] += same
                votes[1, direction] += 1 - same
                count, trials, alone = (
                    count + same * other,
                    trials + same * others,
                    alone * (1 - same),
                )
        branch.chance = count / trials
        freedom[branch.target] = branch.chance * (alone + 0.01)
        lack, free = lack - branch.chance, free + freedom[branch.target]
    for index in range(first, stop):
        branch = model.branches[index]
        branch.chance += max(lack * freedom[branch.target] / free, -0.7 * branch.chance)
        total += branch.chance
    for index in range(first, stop):
        model.branches[index].chance /= total


@inline
def _evidence(count: float, trials: float, other: float, others: float) -> float:
    """The Bayes factor for two equal probabilities, against two that differ by about their size."""
    pooled = (count + other) / (trials + others)
    variance = pooled * (1 - pooled)
    alike = variance * (1 / trials + 1 / others)
    apart = alike + 2 * variance**2
    difference = count / trials - other / others
    return math.sqrt(apart / alike) * math.exp(difference**2 / 2 * (1 / apart - 1 / alike))
