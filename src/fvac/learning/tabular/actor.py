"""The actor: natural-gradient steps on a softmax table, at every cell that the particles saw.

For a softmax table, a natural-gradient step of size η adds η times the advantage to each logit. The
policy that is returned takes η without bound, as policy iteration does, since leftover randomness
can cost more than all that is learned. The policy that guides the particles takes a bounded step.
"""

from typing import NamedTuple

import numpy as np

from fvac.jit import hot, inline
from fvac.learning.tabular.critic import Critique, Errors, criticise, td_error
from fvac.learning.tabular.model import Empirical, span

MOST_UPDATES = 30  # for each batch of steps; the next batch goes on from there
SWEEPS = 4  # of all cells in an update
ROUNDING = 1e-12  # the share of its terms that an advantage must exceed
GUIDING_STEP = 0.6  # η, in units of one over the advantage's standard error
LARGEST_GAP = 1e4  # in standard errors, which may be 0


class Rivals(NamedTuple):
    """Each action against the one that is chosen in its cell."""

    errors: np.ndarray  # the standard error of its advantage; 0 if it is chosen or untried
    gaps: np.ndarray  # how many of those it is behind
    odds: np.ndarray  # its probability under the guiding policy, relative to the chosen one's


def improve(model: Empirical, actions: np.ndarray) -> Critique:
    """Update `actions` in place until no other has an advantage, and criticise the result."""
    untried = model.visits[np.arange(len(actions)), actions] == 0
    actions[untried] = model.visits[untried].argmax(axis=1)
    critique = criticise(model, actions)
    for _ in range(MOST_UPDATES):
        if not _update(model, actions, critique.gain, critique.values.copy()):
            break
        critique = criticise(model, actions)
    return critique


def rivalry(model: Empirical, actions: np.ndarray, errors: Errors) -> Rivals:
    chosen = np.arange(len(actions)), actions
    own = errors.doubt / np.sqrt(np.maximum(model.visits, 1))
    error = np.hypot(own, own[chosen][:, None]) * (model.visits > 0)
    behind = np.maximum(-errors.advantages, 0)
    error[chosen] = behind[chosen] = 0
    gaps = behind / np.maximum(error, behind / LARGEST_GAP + np.finfo(float).tiny)
    return Rivals(error, gaps, np.exp(-GUIDING_STEP * gaps))


@hot
def _update(model: Empirical, actions: np.ndarray, gain: float, values: np.ndarray) -> bool:
    """Sweep back and forth, passing each rise in value on at once. True if an action changed."""
    cells, changed = len(actions), False
    for step in range(SWEEPS * cells):
        sweep, place = divmod(step, cells)
        if sweep and not changed:
            break
        cell = place if sweep % 2 else cells - 1 - place
        kept = actions[cell]
        best = _rise(model, cell, kept, gain, values, 0.0) if changed else 0.0
        for action in range(model.visits.shape[1]):
            rise = _rise(model, cell, action, gain, values, ROUNDING) if action != kept else 0.0
            if rise > max(best, 0.0):
                best, actions[cell], changed = rise, action, True
        values[cell] += max(best, 0.0)
    return changed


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
