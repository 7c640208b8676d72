"""The actor: natural-gradient steps on a softmax table, at every cell that the particles saw.

For a softmax table, a natural-gradient step of size η adds η times the advantage to each logit
(Kakade, 2002). The policy that is returned takes η without bound, which is policy iteration, since
leftover randomness can cost more than all that is learned. The behaviour policy, which says where
steps are wanted, takes a bounded step.
"""

from typing import NamedTuple

import numpy as np

from fvac.empirical.evaluation import td_error
from fvac.empirical.model import EmpiricalModel, span
from fvac.jit import hot, inline
from fvac.learning.tabular.critic import Advantages, evaluate_policy
from fvac.markov.restarting import ChainEvaluation

_MOST_UPDATES = 30  # for each batch of steps; the next batch goes on from there
_SWEEPS = 4  # of all cells in an update
_ROUNDING = 1e-12  # the share of its terms that an advantage must exceed
_BEHAVIOUR_STEP = 0.6  # η, in units of one over the advantage's standard error
_LARGEST_GAP = 1e4  # in standard errors, which may be 0


class ActionGaps(NamedTuple):
    """Each action against the one that is chosen in its cell."""

    standard_errors: np.ndarray  # of its advantage; 0 if it is chosen or untried
    z_scores: np.ndarray  # how many of those it is behind
    odds: np.ndarray  # its probability under the behaviour policy, over the chosen one's


def improve(model: EmpiricalModel, actions: np.ndarray) -> ChainEvaluation:
    """Policy iteration: update `actions` in place until no other has an advantage."""
    untried = model.visits[np.arange(len(actions)), actions] == 0
    actions[untried] = model.visits[untried].argmax(axis=1)
    evaluation = evaluate_policy(model, actions)
    for _ in range(_MOST_UPDATES):
        if not _update(model, actions, evaluation.gain, evaluation.bias.copy()):
            break
        evaluation = evaluate_policy(model, actions)
    return evaluation


def action_gaps(model: EmpiricalModel, actions: np.ndarray, advantages: Advantages) -> ActionGaps:
    chosen = np.arange(len(actions)), actions
    of_means = advantages.cautious_deviation / np.sqrt(np.maximum(model.visits, 1))
    of_gaps = np.hypot(of_means, of_means[chosen][:, None])
    of_gaps[model.visits == 0] = 0
    gaps = np.maximum(-advantages.mean, 0)
    of_gaps[chosen] = gaps[chosen] = 0
    z_scores = gaps / np.maximum(of_gaps, gaps / _LARGEST_GAP + np.finfo(float).tiny)
    return ActionGaps(of_gaps, z_scores, np.exp(-_BEHAVIOUR_STEP * z_scores))


@hot
def _update(model: EmpiricalModel, actions: np.ndarray, gain: float, bias: np.ndarray) -> bool:
    """Sweep back and forth, passing each rise in value on at once. True if an action changed."""
    cells = len(actions)
    changed = False
    for sweep in range(_SWEEPS):
        for turn in range(cells):
            cell = turn if sweep % 2 else cells - 1 - turn
            kept = actions[cell]
            best = _rise(model, cell, kept, gain, bias, 0.0) if changed else 0.0
            for action in range(model.visits.shape[1]):
                rise = _rise(model, cell, action, gain, bias, _ROUNDING) if action != kept else 0.0
                if rise > max(best, 0.0):
                    best, actions[cell] = rise, action
                    changed = True
            bias[cell] += max(best, 0.0)
        if not changed:
            break
    return changed


@inline
def _rise(
    model: EmpiricalModel, cell: int, action: int, gain: float, bias: np.ndarray, margin: float
) -> float:
    """How much the cell's value rises if it takes this action until it is left."""
    first, stop = span(model, cell, action)
    advantage = leaving = 0.0
    for index in range(first, stop):
        branch = model.branches[index]
        rounding = margin * (abs(branch.reward) + abs(gain * branch.time) + abs(bias[cell]))
        advantage += branch.probability * (td_error(model, index, cell, gain, bias) - rounding)
        leaving += branch.probability * (branch.restart if branch.target == cell else 1.0)
    return advantage / leaving if leaving else 0.0
