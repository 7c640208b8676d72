"""Where the particles go: from the model of the cells to the weight aimed at in each.

An effort is a number of steps for each unit of a node's long-run share, scaled to a mean of 1.
"""

import numpy as np

from fvac.estimation.model import Model, tails
from fvac.particles.edges import RESTART, UNLISTED
from fvac.particles.nested import NODE

DEEPEST = 1e-140  # nothing rarer is sought: the squares of such numbers are the smallest floats
_BASE = 0.8  # the base holds at least this share of the steps,
_CHAINS = 0.1  # and the plain chains get at least this share of the effort
# The effort for what the model may have missed, much of which serves the estimate too.
_DOUBT, _EARLY_DOUBT = 0.4, 2.0


def plain_guide() -> np.ndarray:
    """Everything is in the base, and so there are no particles: plain Monte Carlo."""
    return np.array([(1.0, 0.0)] * 2, NODE)


def guide(model: Model, effort: np.ndarray) -> np.ndarray:
    """The aim and the value of each node. The base reaches into each trap, to free particles."""
    common = effort[tails(model.shares, effort) >= _BASE].min()
    aims = max(common, _CHAINS) / np.maximum(effort, DEEPEST)
    nodes = np.zeros(len(effort), NODE)
    nodes["aim"], nodes["value"] = np.where(aims > 2 / 3, 1, aims), model.values
    for trap in np.unique(model.traps[model.traps >= 0]):
        nodes["aim"][np.argmax(model.shares * (model.traps == trap))] = 1
    nodes[model.visits == 0] = nodes[UNLISTED] = (0, 0)
    nodes[RESTART] = (1, model.values[RESTART])
    return nodes


def search(model: Model) -> np.ndarray:
    """Effort that grows with the level of rarity, which pushes the frontier outward."""
    beyond = tails(model.shares, model.shares) + DEEPEST
    effort = _scaled(model, (1 - np.log(beyond)) / beyond)
    return _scaled(model, np.maximum(effort, model.ordinary))


def even(model: Model) -> np.ndarray:
    """The same effort for each halving of the probability."""
    return _scaled(model, 1 / (tails(model.shares, model.shares) + DEEPEST))


def focused(model: Model, bounded: bool, settled: bool) -> np.ndarray:
    """Effort in proportion to the noise, which gives the least variance, and some for doubts.

    A node left n times may hide a transition of probability 1 / n. If the quantity is `bounded`,
    that matters only where it could rival the rarity of the event. Otherwise it may anywhere.
    """
    doubt = even(model) / (model.visits + 30)
    if bounded:
        doubt *= np.minimum(1, 10 * model.shares / model.rarity / (model.visits + 1))
    best = 1.0 if model.ordinary else _scaled(model, model.noise)
    return _scaled(
        model, np.maximum(best, (_DOUBT if settled else _EARLY_DOUBT) * _scaled(model, doubt))
    )


def _scaled(model: Model, effort: np.ndarray) -> np.ndarray:
    effort = effort * (model.visits > 0)
    return effort / (model.shares @ effort) if model.shares @ effort else np.ones(len(effort))
