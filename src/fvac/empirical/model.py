"""The empirical model: the semi-Markov decision process over cells that the counts suggest."""

import math
from typing import NamedTuple

import numpy as np

from fvac.empirical.counts import END
from fvac.jit import hot, inline

# One way in which an action in a cell has turned out.
BRANCH = np.dtype(
    [
        ("target", np.int64),
        ("probability", float),
        ("restart", float),  # the probability of a restart in place of the target
        ("reward", float),
        ("time", float),
        ("reward_deviation", float),  # standard deviations,
        ("time_deviation", float),
        ("correlation", float),  # and the correlation of reward and time
    ]
)


class EmpiricalModel(NamedTuple):
    """A *pair* is a cell and an action. Their branches are sparse rows, as in CSR."""

    visits: np.ndarray  # (cells, actions): the weight of each pair's steps
    indptr: np.ndarray  # the branches of cell s and action a begin at indptr[s * actions + a]
    branches: np.ndarray  # of BRANCH
    start: np.ndarray  # (cells,): the law of the cell after a restart

    @property
    def pairs(self) -> np.ndarray:
        """Each branch's."""
        return np.arange(self.visits.size).repeat(np.diff(self.indptr))


def empirical_model(entries: np.ndarray, start: np.ndarray, actions: int) -> EmpiricalModel:
    """The maximum-likelihood model from the entries of some counts. An episode's end restarts."""
    visits = np.zeros((len(start), actions))
    indptr = np.zeros(visits.size + 1, np.int64)
    model = EmpiricalModel(visits, indptr, np.empty(len(entries), BRANCH), start)
    _fill(model, entries)
    return model


@inline
def span(model: EmpiricalModel, cell: int, action: int) -> tuple[int, int]:
    """Where this pair's branches begin and stop."""
    pair = cell * model.visits.shape[1] + action
    return model.indptr[pair], model.indptr[pair + 1]


@hot
def _fill(model: EmpiricalModel, entries: np.ndarray) -> None:
    """A counting sort by pair. Each row fills from its end, which leaves `indptr` at its start."""
    actions, indptr = model.visits.shape[1], model.indptr
    for entry in entries:
        model.visits[entry.source, entry.action] += entry.weight
        indptr[entry.source * actions + entry.action] += 1
    for pair in range(1, len(indptr)):
        indptr[pair] += indptr[pair - 1]
    for entry in entries:
        pair = entry.source * actions + entry.action
        indptr[pair] -= 1
        branch = model.branches[indptr[pair]]
        branch.target = entry.target
        branch.probability = entry.weight / model.visits[entry.source, entry.action]
        branch.restart = entry.target == END
        branch.reward = entry.reward
        branch.time = entry.time
        branch.reward_deviation = entry.scale * math.sqrt(entry.reward_reward / entry.weight)
        branch.time_deviation = math.sqrt(entry.time_time / entry.weight)
        spread = math.sqrt(entry.reward_reward * entry.time_time)
        branch.correlation = min(max(entry.reward_time / spread, -1.0), 1.0) if spread else 0.0
