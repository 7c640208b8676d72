"""Where a batch of steps goes: to resets, discovery, the decisions in doubt, and everywhere."""

import numpy as np

from fvac.jit import hot
from fvac.learning.tabular.priorities import Priorities
from fvac.particles.experience import NOWHERE
from fvac.particles.growing import GrowingSet

LEAST_SHARE = 0.05  # of a batch, for discovery and for the rest
COVER_SHARE = 0.3  # of the steps that are not for discovery
RESET_SHARE = 0.3  # of a batch, when each reset gives something new
PORTIONS = 6  # of the steps for discovery; each is planned from all before it
PROOF = 2000  # steps without a random move, after which one portion spares many restores

# By kind: rare events hide behind steps in which nothing happens. The data soon outweigh this.
PRIOR_RATES = np.array([0.5, 0.015, 0.015])
NEW_WAY = 0.1  # what a new way to a known cell counts for, against a new cell
LEAF = 3.0  # how much likelier a cell is to be at the frontier if it has led to no new cell


def spend(particles: GrowingSet, priorities: Priorities, steps: int) -> None:
    if not particles.experience.starts.any():
        steps -= particles.run(1, np.zeros((0, particles.engine.actions), np.int64), resets=1)
    resets = _resets_due(particles, steps)
    discovery = _rounded(particles, _discovery_share(particles, priorities, steps) * steps)
    left = steps - _discover(particles, priorities, discovery, steps, resets)
    _refine(particles, priorities, left, _rounded(particles, resets * left / max(steps, 1)))


def _discover(
    particles: GrowingSet, priorities: Priorities, steps: int, batch: int, resets: int
) -> int:
    """Try what is untried and repeat what is promising, with its part of the batch's resets."""
    left = taken = steps
    portions = 1 if particles.engine.steps > PROOF and not particles.branching else PORTIONS
    while left and taken:
        portion = min(max(2, batch // portions), left)
        fresh = _rounded(particles, resets * portion / batch)
        weights, visits = _promise(particles, priorities), np.maximum(particles.visits, 1) - 0.5
        needs = allot(weights, visits, portion - fresh, particles.engine.rng.random())
        taken = particles.run(left, needs, fresh, exploring=True)
        left -= taken
    return steps - left


def _refine(particles: GrowingSet, priorities: Priorities, steps: int, resets: int) -> None:
    rng, cells = particles.engine.rng, len(priorities.cover)
    visits, available = particles.visits[:cells], particles.available[:cells]
    influence = priorities.influence * available
    even = _rounded(particles, (steps - resets) * (COVER_SHARE if influence.any() else 1))
    needs = allot(influence, visits, steps - resets - even, rng.random())
    needs += allot(priorities.cover * available, visits + needs, even, rng.random())
    particles.run(steps, needs, resets)


def _promise(particles: GrowingSet, priorities: Priorities) -> np.ndarray:
    """By cell and action, the p for which a step after n visits finds something at rate (p / n)².

    It is learned from all the pairs that have the same action and are of the same kind.
    """
    seen, hints = particles.experience, priorities.hints
    kinds, lift = seen.kinds[: particles.cells], np.where(seen.parents[: particles.cells], 1, LEAF)
    rates = (seen.surprises[0] + NEW_WAY * seen.surprises[1] + PRIOR_RATES) / (seen.exposure + 1)
    promise = np.sqrt(rates)[np.arange(len(rates)), kinds] * np.sqrt(lift / lift.mean())[:, None]
    promise[: len(hints)] *= np.where(kinds[: len(hints)] == NOWHERE, hints, 1)
    return promise * particles.available


def _discovery_share(particles: GrowingSet, priorities: Priorities, steps: int) -> float:
    """Enough for the pairs that promise to grow the model faster than other steps sharpen it.

    A step that finds a cell grows it by one part in the cells known. Another step lowers the
    value's uncertainty by about one part in the steps so far. While that is large, an endless
    frontier gets no more than half.
    """
    uncertainty = priorities.uncertainty
    most = max(1 - LEAST_SHARE - 5 * uncertainty, 0.5)
    if not uncertainty:
        return most
    worthwhile = 0.1 * np.sqrt(uncertainty) * particles.cells / particles.engine.steps
    wanted = np.floor(_promise(particles, priorities) / np.sqrt(worthwhile)) + particles.available
    return min(max(np.maximum(wanted - particles.visits, 0).sum() / steps, LEAST_SHARE), most)


def _resets_due(particles: GrowingSet, steps: int) -> int:
    """Resets find the start cells and, where states hide something, draw that afresh.

    A few equal starts prove little, so their number also grows as the root of the steps.
    """
    starts = particles.experience.starts[: particles.cells]
    resets = starts.sum()
    if not resets:
        return steps
    unseen = np.count_nonzero(starts == 1) / resets * (resets > 1)  # Good and Turing's estimate
    variety = (1 - (starts**2).sum() / resets**2) * (1 if particles.may_hide else 0.1)
    share = max(unseen, variety, LEAST_SHARE * particles.partial)
    least = int(
        np.sqrt(particles.engine.steps + steps) / (8 if particles.one_start else 1) - resets
    )
    return min(max(_rounded(particles, RESET_SHARE * share * steps), least), (steps + 1) // 2)


def _rounded(particles: GrowingSet, steps: float) -> int:
    return int(steps + particles.engine.rng.random())


def allot(weights: np.ndarray, visits: np.ndarray, steps: int, point: float) -> np.ndarray:
    """Share out `steps` so that visits come as near as they can to being proportional to weights.

    The shares are rounded systematically, from the uniform number `point`.
    """
    needs = np.zeros(weights.shape, np.int64)
    if steps and (largest := weights.max(initial=0)):
        _fill((weights / largest).ravel(), visits.ravel(), steps, point, needs.ravel())
    return needs


@hot
def _fill(
    weights: np.ndarray, visits: np.ndarray, steps: int, point: float, needs: np.ndarray
) -> None:
    level, lower = np.inf, 1e300
    while lower < level:  # Newton's method, from above, on a convex broken line
        level, weight, filled = lower, 0.0, float(steps)
        for pair in range(len(weights)):
            if level * weights[pair] > visits[pair]:
                weight, filled = weight + weights[pair], filled + visits[pair]
        lower = filled / weight
    for pair in range(len(weights)):
        point += max(level * weights[pair] - visits[pair], 0.0)
        needs[pair] = min(int(point), steps)
        point, steps = point - int(point), steps - needs[pair]
