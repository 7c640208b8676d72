"""Where the next steps go: to discovery, to the decisions in doubt, and a share to everywhere."""

from typing import NamedTuple

import numpy as np

from fvac.jit import hot
from fvac.learning.default.actor import contention, reach
from fvac.learning.default.critic import Critique, Errors
from fvac.learning.default.model import Empirical
from fvac.learning.default.tune import T
from fvac.particles.growing import GrowingSet


class Priorities(NamedTuple):
    """Two sets of weights by cell and action, to which visits should be proportional."""

    influence: np.ndarray  # on the value of the policy, or of one in contention
    cover: np.ndarray  # nearly even
    uncertainty: float  # the standard error of the value, relative to its scale, up to 1


def priorities(
    model: Empirical, critique: Critique, errors: Errors, gaps: np.ndarray
) -> Priorities:
    """Influence is occupancy times the TD error's deviation, as in Neyman's allocation.

    It saturates at the value's own scale, since a ruinous action is worth no more steps for being
    more ruinous, and it is flattened, since it is itself an estimate.
    """
    odds = contention(gaps)
    flows = reach(model, critique.occupancy, odds)[:, None] * odds
    cover = np.maximum(flows, np.finfo(float).tiny) ** T["ca"]
    if not critique.scale:
        return Priorities(cover, cover, float(errors.noise.any()))
    noise = np.minimum(flows * errors.noise, critique.scale) / critique.scale
    uncertainty = np.sqrt((noise**2 / np.maximum(model.visits, 1)).sum())
    doubt = flows * errors.doubt
    influence = (doubt / (doubt + T["sat"] * critique.scale)) ** T["ney"]
    return Priorities(influence, cover, min(float(uncertainty), 1.0))


def promise(particles: GrowingSet) -> np.ndarray:
    """By cell and action, the p for which a step after n visits finds something at a rate (p/n)².

    It is learned from all pairs with the same action that have behaved alike. A cell that has led
    to no new cell yet is likelier to be at the frontier.
    """
    seen, cells = particles.experience, particles.cells
    prior = 0.5 * np.array([1, T["k1"], T["k1"]])
    rates = (seen.surprises[0] + T["edgew"] * seen.surprises[1] + prior) / (seen.exposure + 1)
    lift = np.where(seen.parents[:cells], 1.0, T["leaf"])
    by_pair = np.sqrt(rates)[np.arange(len(rates)), seen.kinds[:cells]]
    return by_pair * np.sqrt(lift / lift.mean())[:, None] * particles.available


def discovery_share(particles: GrowingSet, uncertainty: float, steps: int) -> float:
    """The share of `steps` for pairs that promise to grow the model faster than others sharpen it.

    A step that finds a cell grows it by one part in the cells known. Any other step lowers the
    value's error by about one part in the steps so far.
    """
    most = 1 - T["floor"] - (T["cap"] - T["floor"]) * min(uncertainty / 0.05, 1)
    if not uncertainty:
        return most
    worthwhile = T["c"] * uncertainty * particles.cells / particles.engine.steps
    wanted = np.floor(promise(particles) / np.sqrt(worthwhile)) + particles.available
    return min(max(np.maximum(wanted - particles.visits, 0).sum() / steps, T["floor"]), most)


def resets_due(particles: GrowingSet, steps: int) -> int:
    """Resets find the start cells and, where states hide something, draw that afresh."""
    starts = particles.experience.starts[: particles.cells]
    resets = starts.sum()
    if not resets:
        return 1
    share = np.count_nonzero(starts == 1) / resets * (resets > 1)  # Good and Turing's unseen mass
    if particles.partial:
        share = max(share, particles.may_hide * (1 - starts @ starts / resets**2), 0.05)
    least = np.sqrt(particles.engine.steps + steps) / T["rs"] - resets
    return int(min(max(T["reset"] * share * steps + particles.engine.rng.random(), least), steps))


def allot(weights: np.ndarray, visits: np.ndarray, steps: int, point: float) -> np.ndarray:
    """Share out `steps` so that visits come as near as they can to being proportional to weights.

    The shares are rounded systematically, from the uniform number `point`.
    """
    needs = np.zeros(weights.shape, np.int64)
    _fill(weights.ravel(), visits.ravel(), steps, point, needs.ravel())
    return needs


@hot
def _fill(
    weights: np.ndarray, visits: np.ndarray, steps: int, point: float, needs: np.ndarray
) -> None:
    level, lower = np.inf, 1e300
    while lower < level * 0.9999:  # Newton's method, from above, on a convex broken line
        level, weight, filled = lower, 0.0, float(steps)
        for pair in range(len(weights)):
            if level * weights[pair] > visits[pair]:
                weight, filled = weight + weights[pair], filled + visits[pair]
        lower = filled / weight if weight else level
    for pair in range(len(weights)):
        point += max(lower * weights[pair] - visits[pair], 0.0)
        needs[pair] = min(int(point), steps)
        point, steps = point - int(point), steps - needs[pair]
