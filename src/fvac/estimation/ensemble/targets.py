"""Where the particles go: from the chain over the nodes to each node's target weight.

An effort is a number of steps for each unit of a node's long-run share, scaled to a mean of 1.
The target weight is in inverse proportion to it.
"""

import numpy as np

from fvac.estimation.ensemble.importance import NodeChain
from fvac.estimation.nodes import NODE, RESTART, UNLISTED
from fvac.markov.relaxation import tails

DEEPEST = 1e-140  # nothing rarer is sought: the squares of such numbers are the smallest floats
_LEAST_QUOTA = 30
_RECURRENT = 0.8  # the recurrence set holds at least this share of the steps,
_CHAINS = 0.1  # and the plain chains get at least this share of the effort
# The effort for what the chain may have missed, much of which serves the estimate too.
_CAUTION, _EARLY_CAUTION = 0.25, 2.0


def steering_nodes(chain: NodeChain, effort: np.ndarray, steps: float) -> np.ndarray:
    """For a round of so many steps.

    The recurrence set reaches into each closed class, so that particles there are absorbed. A share
    may be far too low, if only rare draws have led there so far: hence the quotas.
    """
    common = effort[tails(chain.shares, effort) >= _RECURRENT].min()
    targets = max(common, _CHAINS) / np.maximum(effort, DEEPEST)
    nodes = np.zeros(len(effort), NODE)
    nodes["target_weight"] = np.where(targets > 2 / 3, 1, targets)
    nodes["importance"] = chain.importance
    for label in chain.closed_classes:
        nodes["target_weight"][np.argmax(chain.shares * (chain.classes == label))] = 1
    nodes[chain.visits == 0] = nodes[UNLISTED] = 0
    nodes["target_weight"][RESTART], nodes["importance"][RESTART] = 1, chain.importance[RESTART]
    nodes["quota"] = _LEAST_QUOTA + 2 * steps * chain.shares * effort
    return nodes


def searching(chain: NodeChain) -> np.ndarray:
    """Effort that grows with the level of rarity, which pushes the frontier outward."""
    beyond = tails(chain.shares) + DEEPEST
    effort = _scaled(chain, (1 - np.log(beyond)) / beyond)
    return _scaled(chain, np.maximum(effort, 1.0 if chain.nothing_is_rare else 0.0))


def even(chain: NodeChain) -> np.ndarray:
    """The same effort for each halving of the probability."""
    return _scaled(chain, 1 / (tails(chain.shares) + DEEPEST))


def focused(chain: NodeChain, *, bounded: bool, settled: bool) -> np.ndarray:
    """Neyman's allocation, in proportion to the noise, and some effort for what may be missed.

    A node left n times may hide a transition of probability 1 / n. If the quantity is `bounded`,
    that matters only where it could rival the rarity of the event. Otherwise it may anywhere.
    """
    unseen = even(chain) / (chain.visits + 30)
    if bounded:
        unseen *= np.minimum(1, 10 * chain.shares / chain.rarity / (chain.visits + 1))
    neyman = 1.0 if chain.nothing_is_rare else _scaled(chain, chain.steered_noise)
    caution = _CAUTION if settled else _EARLY_CAUTION
    return _scaled(chain, np.maximum(neyman, caution * _scaled(chain, unseen)))


def _scaled(chain: NodeChain, effort: np.ndarray) -> np.ndarray:
    effort = effort * (chain.visits > 0)
    mean = chain.shares @ effort
    return effort / mean if mean else np.ones(len(effort))
