"""How much a step from each cell and action is worth, by what the critic and the actor know."""

import heapq
from typing import NamedTuple

import numpy as np

from fvac.empirical.model import EmpiricalModel, span
from fvac.empirical.shrinkage import usual_targets
from fvac.jit import kernel
from fvac.learning.tabular.actor import ActionGaps
from fvac.learning.tabular.critic import Advantages
from fvac.markov.restarting import ChainEvaluation

_LEAST_ODDS = 1e-6  # of a detour, so that what lies behind a poor action is not forgotten
_COVER_POWER = 0.1  # cover falls tenfold for each factor of 1e10 in rarity
_INFLUENCE_POWER = 0.6  # influence is flattened, since it is itself an estimate
_HINT = 3.0  # the factor by which a guess at a pair's target raises or lowers its promise


class Priorities(NamedTuple):
    """Weights by cell and action, to which visits should be proportional."""

    influence: np.ndarray  # on the value of the policy, or of one in contention with it
    cover: np.ndarray  # nearly even
    hints: np.ndarray  # for a pair that has led nowhere so far; it may have no rows
    uncertainty: float  # the relative standard error of those policies' values, up to 1


def no_priorities(actions: int) -> Priorities:
    none = np.zeros((0, actions))
    return Priorities(influence=none, cover=none, hints=none, uncertainty=0.0)


def prioritise(
    model: EmpiricalModel,
    evaluation: ChainEvaluation,
    advantages: Advantages,
    gaps: ActionGaps,
    positions: np.ndarray,
) -> Priorities:
    """Influence is flow times the TD error's deviation, as in Neyman's allocation.

    It saturates near the value's own scale, since an action is worth no more steps for being more
    ruinous. A policy that neither earns nor pays has no scale, and anything on its way could
    change its value.
    """
    scale = advantages.scale
    detours = np.maximum(gaps.odds, _LEAST_ODDS)
    reached = _reach(model, evaluation.occupancy, detours)[:, None] + np.finfo(float).tiny
    cover = (reached * detours) ** _COVER_POWER
    hints = _hints(model, evaluation.bias, positions)
    if not scale:
        return Priorities(cover * gaps.odds, cover, hints, float(advantages.deviation.any()))
    flows = reached * gaps.odds
    relative_noise = np.minimum(flows * advantages.deviation, scale) / scale
    uncertainty = np.sqrt((relative_noise**2 / np.maximum(model.visits, 1)).sum())
    neyman = flows * advantages.cautious_deviation
    influence = (neyman / (neyman + scale / 2)) ** _INFLUENCE_POWER
    return Priorities(influence, cover, hints, min(float(uncertainty), 1.0))


def _hints(model: EmpiricalModel, bias: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """An action's usual move is worth looking for if it would lead to a better or unknown cell."""
    if len(positions) < len(bias):
        return np.ones((0, model.visits.shape[1]))
    targets = usual_targets(model, positions)
    return np.where(targets < 0, 1, np.where(bias[targets] > bias[:, None], _HINT, 1 / _HINT))


@kernel
def _reach(model: EmpiricalModel, occupancy: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Each cell's occupancy or, if more, the flow along the likeliest detour there (Dijkstra)."""
    flows = occupancy.copy()
    queue = [(-flows[cell], cell) for cell in range(len(flows))]
    heapq.heapify(queue)
    while queue:
        key, cell = heapq.heappop(queue)
        if -key != flows[cell]:  # it has been reached better since
            continue
        for action in range(odds.shape[1]):
            first, stop = span(model, cell, action)
            for index in range(first, stop):
                target = model.branches[index].target
                flow = flows[cell] * odds[cell, action] * model.branches[index].probability
                if target >= 0 and flow > flows[target]:
                    flows[target] = flow
                    heapq.heappush(queue, (-flow, target))
    return flows
