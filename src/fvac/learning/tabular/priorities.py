"""How much a step from each cell and action is worth, by what the critic and the actor know."""

import heapq
from typing import NamedTuple

import numpy as np

from fvac.jit import kernel
from fvac.learning.tabular.actor import Rivals
from fvac.learning.tabular.critic import Critique, Errors
from fvac.learning.tabular.likeness import usual_targets
from fvac.learning.tabular.model import Empirical, span

LEAST_ODDS = 1e-6  # of a detour, so that what lies behind a poor action is not forgotten
COVER_POWER, INFLUENCE_POWER = 0.1, 0.6
HINT = 3.0  # the factor by which a guess at a pair's target raises or lowers its promise


class Priorities(NamedTuple):
    """Weights by cell and action, to which visits should be proportional."""

    influence: np.ndarray  # on the value of the policy, or of one in contention with it
    cover: np.ndarray  # nearly even: it falls tenfold for each factor of 1e10 in rarity
    hints: np.ndarray  # for a pair that has led nowhere so far; it may have no rows
    uncertainty: float  # the relative standard error of those policies' values, up to 1


def prioritise(
    model: Empirical, critique: Critique, errors: Errors, rivals: Rivals, places: np.ndarray
) -> Priorities:
    """Influence is flow times the TD error's deviation, as in Neyman's allocation.

    It saturates near the value's own scale, since an action is worth no more steps for being more
    ruinous, and it is flattened, since it is itself an estimate. A policy that neither earns nor
    pays has no scale, and anything on its way could change its value.
    """
    odds, scale = rivals.odds, critique.scale
    detours = np.maximum(odds, LEAST_ODDS)
    reached = _reach(model, critique.occupancy, detours)[:, None] + np.finfo(float).tiny
    cover, hints = (reached * detours) ** COVER_POWER, _hints(model, critique.values, places)
    if not scale:
        return Priorities(cover * odds, cover, hints, float(errors.noise.any()))
    noise = np.minimum(reached * odds * errors.noise, scale) / scale
    uncertainty = np.sqrt((noise**2 / np.maximum(model.visits, 1)).sum())
    doubt = reached * odds * errors.doubt
    influence = (doubt / (doubt + scale / 2)) ** INFLUENCE_POWER
    return Priorities(influence, cover, hints, min(float(uncertainty), 1.0))


def _hints(model: Empirical, values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """An action's usual move is worth looking for if it would lead to a better or unknown cell."""
    if len(places) < len(values):
        return np.ones((0, model.visits.shape[1]))
    targets = usual_targets(model, places)
    return np.where(targets < 0, 1, np.where(values[targets] > values[:, None], HINT, 1 / HINT))


@kernel
def _reach(model: Empirical, occupancy: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Each cell's occupancy or, if more, the flow along the likeliest detour that leads there."""
    flows = occupancy.copy()
    waiting = [(-flows[cell], cell) for cell in range(len(flows))]
    heapq.heapify(waiting)
    while waiting:
        key, cell = heapq.heappop(waiting)
        for action in range(odds.shape[1] if -key == flows[cell] else 0):
            first, stop = span(model, cell, action)
            for index in range(first, stop):
                target = model.branches[index].target
                flow = flows[cell] * odds[cell, action] * model.branches[index].chance
                if target >= 0 and flow > flows[target]:
                    flows[target] = flow
                    heapq.heappush(waiting, (-flow, target))
    return flows
