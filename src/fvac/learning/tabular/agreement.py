"""Sharing counts between the actions of a cell, for the outcomes that they do not affect."""

import math
from typing import NamedTuple

import numpy as np

from fvac.jit import hot, inline
from fvac.learning.tabular.model import Empirical, span
from fvac.particles.experience import END

DONORS = 3  # the actions of a cell, those with most trials, whose counts the others may share
DIRECTIONS = 4  # an outcome is an older cell, the same cell, a newer cell or the end


class _Work(NamedTuple):
    trials: np.ndarray  # (cells, actions): what each pair's chances are worth
    donors: np.ndarray  # (cells, DONORS or fewer)
    priors: np.ndarray  # by direction
    votes: np.ndarray  # (2, DIRECTIONS): the comparisons that agree, and that do not
    offered: np.ndarray  # by donor and target: its chance in the cell at hand
    freedom: np.ndarray  # by target: its weight in making up the sum to 1


def share_between_actions(model: Empirical, trials: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Pool the model's chances in place, and give the next priors by expectation-maximisation.

    `priors` is, by direction, the chance that two actions give a common outcome one probability.
    """
    donors = np.ascontiguousarray(np.argsort(-trials, axis=1, kind="stable")[:, :DONORS])
    votes, targets = np.full((2, DIRECTIONS), 0.5), len(trials) + 1
    _share(
        model, _Work(trials, donors, priors, votes, np.zeros((DONORS, targets)), np.zeros(targets))
    )
    return votes[0] / votes.sum(axis=0)


@hot
def _share(model: Empirical, work: _Work) -> None:
    cells, actions = model.visits.shape
    for cell in range(cells):
        for rank in range(work.donors.shape[1]):
            first, stop = span(model, cell, work.donors[cell, rank])
            for index in range(first, stop):
                work.offered[rank, model.branches[index].target] = model.branches[index].chance
        for action in range(actions):
            first, stop = span(model, cell, action)
            if stop - first > 1:
                _pool(model.branches[first:stop], cell, action, work)
        for index in range(model.bounds[cell * actions], model.bounds[(cell + 1) * actions]):
            for rank in range(DONORS):
                work.offered[rank, model.branches[index].target] = 0


@inline
def _pool(branches: np.ndarray, cell: int, action: int, work: _Work) -> None:
    """Add each donor's count of an outcome, weighed by the posterior chance that the two agree.

    The outcomes that are not shared make up the sum to 1, as they would by maximum likelihood.
    """
    own, lack, free, total = work.trials[cell, action], 1.0, 0.0, 0.0
    for branch in branches:
        direction = 3 if branch.target == END else 1 + np.sign(branch.target - cell)
        count, trials, alone, prior = branch.chance * own, own, 1.0, work.priors[direction]
        for rank in range(work.donors.shape[1]):
            chance, donor = work.offered[rank, branch.target], work.donors[cell, rank]
            if chance and donor != action:
                more = work.trials[cell, donor]
                odds = prior * _evidence(branch.chance, own, chance, more)
                same = odds / (odds + 1 - prior)
                work.votes[0, direction] += same
                work.votes[1, direction] += 1 - same
                count, trials = count + same * chance * more, trials + same * more
                alone *= 1 - same
        branch.chance = count / trials
        work.freedom[branch.target] = branch.chance * (alone + 0.01)
        lack, free = lack - branch.chance, free + work.freedom[branch.target]
    for branch in branches:
        branch.chance += max(lack * work.freedom[branch.target] / free, -branch.chance / 2)
        total += branch.chance
    for branch in branches:
        branch.chance /= total


@inline
def _evidence(chance: float, trials: float, other: float, others: float) -> float:
    """The Bayes factor for two equal probabilities, against two that differ by about their size."""
    pooled = (chance * trials + other * others) / (trials + others)
    variance = pooled * (1 - pooled)
    alike = variance * (1 / trials + 1 / others)
    apart = alike + 2 * variance**2
    return math.sqrt(apart / alike) * math.exp((chance - other) ** 2 / 2 * (1 / apart - 1 / alike))
