"""Pooling the counts of a cell's actions, for the outcomes that the actions do not affect.

Two actions give a common outcome either the same probability or different ones. Each borrows the
other's counts, weighed by the posterior probability of the first case (Bayesian model averaging).
The prior is fitted by expectation-maximisation, apart for each direction of outcome.
"""

import math
from typing import NamedTuple

import numpy as np

from fvac.empirical.counts import END
from fvac.empirical.model import EmpiricalModel, span
from fvac.jit import hot, inline

DIRECTIONS = 4  # an outcome is an older cell, the same cell, a newer cell or the end
_DONORS = 3  # the actions of a cell, those with the largest counts, that the others borrow from
_LEAST_SLACK = 0.01  # so that the sum can be made up even if every outcome is pooled


class _Pooling(NamedTuple):
    counts: np.ndarray  # (cells, actions): what each pair's probabilities are worth in visits
    donors: np.ndarray  # (cells, _DONORS or fewer)
    priors: np.ndarray  # by direction
    agreeing: np.ndarray  # by direction: the sum of the posteriors,
    differing: np.ndarray  # and of their complements
    offered: np.ndarray  # by donor and target: its probability in the cell at hand
    slack: np.ndarray  # by target: its part in making up the sum to 1


def pool_across_actions(
    model: EmpiricalModel, counts: np.ndarray, priors: np.ndarray
) -> np.ndarray:
    """Pool the model's probabilities in place, and give the next priors."""
    targets = len(counts) + 1  # END is the last
    pooling = _Pooling(
        counts=counts,
        donors=np.ascontiguousarray(np.argsort(-counts, axis=1, kind="stable")[:, :_DONORS]),
        priors=priors,
        agreeing=np.full(DIRECTIONS, 0.5),  # Jeffreys' prior
        differing=np.full(DIRECTIONS, 0.5),
        offered=np.zeros((_DONORS, targets)),
        slack=np.zeros(targets),
    )
    _pool_cells(model, pooling)
    return pooling.agreeing / (pooling.agreeing + pooling.differing)


@hot
def _pool_cells(model: EmpiricalModel, pooling: _Pooling) -> None:
    cells, actions = model.visits.shape
    for cell in range(cells):
        for rank in range(pooling.donors.shape[1]):
            first, stop = span(model, cell, pooling.donors[cell, rank])
            for branch in model.branches[first:stop]:
                pooling.offered[rank, branch.target] = branch.probability
        for action in range(actions):
            first, stop = span(model, cell, action)
            if stop - first > 1:
                _borrow(model.branches[first:stop], cell, action, pooling)
                _normalise(model.branches[first:stop], pooling.slack)
        for index in range(model.indptr[cell * actions], model.indptr[(cell + 1) * actions]):
            for rank in range(_DONORS):
                pooling.offered[rank, model.branches[index].target] = 0


@inline
def _borrow(branches: np.ndarray, cell: int, action: int, pooling: _Pooling) -> None:
    own = pooling.counts[cell, action]
    for branch in branches:
        direction = 3 if branch.target == END else 1 + np.sign(branch.target - cell)
        prior = pooling.priors[direction]
        successes, trials = branch.probability * own, own
        unpooled = 1.0  # the posterior probability that no donor agrees
        for rank in range(pooling.donors.shape[1]):
            donor = pooling.donors[cell, rank]
            offered = pooling.offered[rank, branch.target]
            if offered and donor != action:
                lent = pooling.counts[cell, donor]
                odds = prior * _bayes_factor(branch.probability, own, offered, lent)
                posterior = odds / (odds + 1 - prior)
                pooling.agreeing[direction] += posterior
                pooling.differing[direction] += 1 - posterior
                successes += posterior * offered * lent
                trials += posterior * lent
                unpooled *= 1 - posterior
        branch.probability = successes / trials
        pooling.slack[branch.target] = branch.probability * (unpooled + _LEAST_SLACK)


@inline
def _normalise(branches: np.ndarray, slack: np.ndarray) -> None:
    """The outcomes that are not pooled make up the sum to 1, as by maximum likelihood."""
    lack, all_slack, total = 1.0, 0.0, 0.0
    for branch in branches:
        lack -= branch.probability
        all_slack += slack[branch.target]
    for branch in branches:
        branch.probability += max(lack * slack[branch.target] / all_slack, -branch.probability / 2)
        total += branch.probability
    for branch in branches:
        branch.probability /= total


@inline
def _bayes_factor(first: float, first_trials: float, second: float, second_trials: float) -> float:
    """For two equal probabilities, against two that differ by about their size."""
    pooled = (first * first_trials + second * second_trials) / (first_trials + second_trials)
    variance = pooled * (1 - pooled)
    alike = variance * (1 / first_trials + 1 / second_trials)  # variances of the difference
    apart = alike + 2 * variance**2
    return math.sqrt(apart / alike) * math.exp((first - second) ** 2 / 2 * (1 / apart - 1 / alike))
