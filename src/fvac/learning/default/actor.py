"""The actor: natural-gradient steps on a softmax table, at every cell that the particles saw.

For a softmax table, a natural-gradient step of size η adds η times the advantage to each logit.
The policy that is returned takes η without bound, since any leftover randomness can cost more than
all that is learned. The policy that guides the particles takes η from each advantage's error.
"""

import heapq

import numpy as np

from fvac.jit import hot, inline, kernel
from fvac.learning.default.critic import Critique, Errors, criticise, td_error
from fvac.learning.default.model import Empirical, span
from fvac.learning.default.tune import T

MOST_UPDATES = 30  # for each batch of steps; the next batch goes on from there
ROUNDING = 1e-12  # the share of its terms that an advantage must exceed
LEAST_CONTENTION = 1e-6


def improve(model: Empirical, actions: np.ndarray) -> Critique:
    """Update `actions` in place until none has an advantage, and criticise the result."""
    untried = model.visits[np.arange(len(actions)), actions] == 0
    actions[untried] = model.visits[untried].argmax(axis=1)
    critique = criticise(model, actions)
    for _ in range(MOST_UPDATES):
        if not _update(model, actions, critique.gain, critique.values.copy()):
            break
        critique = criticise(model, actions)
    return critique


@hot
def _update(model: Empirical, actions: np.ndarray, gain: float, values: np.ndarray) -> bool:
    """Sweep the cells back and forth, passing each gain in value on at once. True if any changed."""
    cells, changed = len(actions), False
    for sweep in range(SWEEPS):
        before = changed
        for step in range(cells):
            cell = step if sweep % 2 else cells - 1 - step
            kept = actions[cell]
            best = _rise(model, cell, kept, gain, values, 0.0) if changed else 0.0
            for action in range(model.visits.shape[1]):
                if action != kept:
                    rise = _rise(model, cell, action, gain, values, ROUNDING)
                    if rise > max(best, 0.0):
                        best, actions[cell], changed = rise, action, True
            values[cell] += best
        if not (before or changed):
            break
    return changed


SWEEPS = 4


@inline
def _rise(
    model: Empirical, cell: int, action: int, gain: float, values: np.ndarray, margin: float
) -> float:
    """How much the cell's value rises if it takes this action until it is left."""
    first, stop = span(model, cell, action)
    advantage = leaving = 0.0
    for index in range(first, stop):
        branch = model.branches[index]
        terms = abs(branch.reward) + abs(gain * branch.time) + abs(values[cell])
        advantage += branch.chance * (td_error(model, index, cell, gain, values) - margin * terms)
        leaving += branch.chance * (branch.lapse if branch.target == cell else 1.0)
    return advantage / leaving if leaving else 0.0


def shortfalls(model: Empirical, actions: np.ndarray, errors: Errors) -> tuple[np.ndarray, ...]:
    """The standard error of each action's advantage over the chosen one, and its gap in errors."""
    own = errors.doubt / np.sqrt(np.maximum(model.visits, 1))
    error = np.hypot(own, own[np.arange(len(actions)), actions, None])
    gaps = np.maximum(-errors.advantages, 0)
    gaps[np.arange(len(actions)), actions] = 0
    return error, np.divide(gaps, error, out=np.where(gaps > 0, np.inf, 0.0), where=error > 0)


def contention(gaps: np.ndarray) -> np.ndarray:
    """Each action's probability, relative to the best, after a step of one over its error."""
    if T["poly"]:
        return np.maximum((1 + (gaps / 2) ** 2) ** -2.0, LEAST_CONTENTION)
    return np.maximum(np.exp(-gaps * T["eta"]), LEAST_CONTENTION)


@kernel
def reach(model: Empirical, occupancy: np.ndarray, odds: np.ndarray) -> np.ndarray:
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
