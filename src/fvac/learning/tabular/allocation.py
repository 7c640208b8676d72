"""Where a batch of steps goes: to resets, discovery, the decisions in doubt, and everywhere."""

from dataclasses import dataclass

import numpy as np

from fvac.empirical.allocation import allocate
from fvac.learning.tabular.discovery import NOWHERE
from fvac.learning.tabular.priorities import Priorities
from fvac.learning.tabular.sampler import Sampler


@dataclass(frozen=True)
class Tuning:
    least_share: float = 0.05  # of a batch, for discovery and for the rest
    cover_share: float = 0.3  # of the steps that are not for discovery
    reset_share: float = 0.3  # of a batch, when each reset gives something new
    portions: int = 6  # of the steps for discovery; each is planned from all before it
    proof: int = 2000  # steps without a random move, after which one portion spares many restores
    # The prior rate of discovery, by kind of pair. Rare events hide behind steps in which nothing
    # happens. The data soon outweigh this.
    prior_rates: tuple[float, float, float] = (0.5, 0.015, 0.015)
    new_way: float = 0.1  # what a new way to a known cell counts for, against a new cell
    leaf: float = 3.0  # how much likelier a cell is at the frontier if it has led to no new cell
    sharpening: float = (
        0.1  # what a step that sharpens the model is worth, beside one that grows it
    )
    caution: float = 5.0  # the share that discovery gives up for each unit of uncertainty
    visible_variety: float = 0.1  # what varied starts count for, if they hide nothing
    fixed_start: int = 8  # how many times fewer resets a start needs that is known to be fixed


TUNING = Tuning()


def spend(sampler: Sampler, priorities: Priorities, steps: int) -> None:
    """Take about so many steps, and no more."""
    if not sampler.starts.any():
        steps -= sampler.run(1, np.zeros((0, sampler.engine.actions), np.int64), resets=1)
    resets = _resets_due(sampler, steps)
    for_discovery = _rounded(sampler, _discovery_share(sampler, priorities, steps) * steps)
    left = steps - _discover(sampler, priorities, for_discovery, batch=steps, resets=resets)
    _refine(sampler, priorities, left, resets=_rounded(sampler, resets * left / max(steps, 1)))


def _discover(
    sampler: Sampler, priorities: Priorities, steps: int, *, batch: int, resets: int
) -> int:
    """Try what is untried and repeat what is promising, with its part of the batch's resets."""
    deterministic = sampler.engine.steps > TUNING.proof and not sampler.is_stochastic
    portions = 1 if deterministic else TUNING.portions
    left = taken = steps
    while left and taken:
        portion = min(max(2, batch // portions), left)
        its_resets = _rounded(sampler, resets * portion / batch)
        visits = np.maximum(sampler.visits, 1) - 0.5  # at the middle of the next step
        promise = _promise(sampler, priorities)
        allocation = allocate(promise, visits, portion - its_resets, sampler.engine.rng.random())
        taken = sampler.run(left, allocation, resets=its_resets, exploring=True)
        left -= taken
    return steps - left


def _refine(sampler: Sampler, priorities: Priorities, steps: int, *, resets: int) -> None:
    rng, cells = sampler.engine.rng, len(priorities.cover)
    visits, available = sampler.visits[:cells], sampler.available[:cells]
    influence = priorities.influence * available
    cover_share = TUNING.cover_share if influence.any() else 1
    for_cover = _rounded(sampler, (steps - resets) * cover_share)
    allocation = allocate(influence, visits, steps - resets - for_cover, rng.random())
    cover = priorities.cover * available
    allocation += allocate(cover, visits + allocation, for_cover, rng.random())
    sampler.run(steps, allocation, resets=resets)


def _promise(sampler: Sampler, priorities: Priorities) -> np.ndarray:
    """By cell and action, the p for which a step after n visits finds something at rate (p / n)².

    It is learned from all the pairs that have the same action and are of the same kind.
    """
    seen, cells, hints = sampler.discovery, sampler.cells, priorities.hints
    found = seen.new_cells + TUNING.new_way * seen.new_ways + TUNING.prior_rates
    rates = found / (seen.exposure + 1)
    kinds = seen.kinds[:cells]
    lift = np.where(seen.has_led_on[:cells], 1, TUNING.leaf)
    promise = np.sqrt(rates)[np.arange(len(rates)), kinds] * np.sqrt(lift / lift.mean())[:, None]
    promise[: len(hints)] *= np.where(kinds[: len(hints)] == NOWHERE, hints, 1)
    return promise * sampler.available


def _discovery_share(sampler: Sampler, priorities: Priorities, steps: int) -> float:
    """Enough for the pairs that promise to grow the model faster than other steps sharpen it.

    A step that finds a cell grows it by one part in the cells known. Another step lowers the
    value's uncertainty by about one part in the steps so far. While that is large, an endless
    frontier gets no more than half.
    """
    uncertainty = priorities.uncertainty
    most = max(1 - TUNING.least_share - TUNING.caution * uncertainty, 0.5)
    if not uncertainty:
        return most
    least_rate = TUNING.sharpening * np.sqrt(uncertainty) * sampler.cells / sampler.engine.steps
    wanted = np.floor(_promise(sampler, priorities) / np.sqrt(least_rate)) + sampler.available
    share = np.maximum(wanted - sampler.visits, 0).sum() / steps
    return min(max(share, TUNING.least_share), most)


def _resets_due(sampler: Sampler, steps: int) -> int:
    """Resets find the start cells and, where states hide something, draw that afresh.

    A few equal starts prove little, so their number also grows as the root of the steps.
    """
    starts = sampler.starts
    resets = starts.sum()
    if not resets:
        return steps
    unseen = np.count_nonzero(starts == 1) / resets if resets > 1 else 0.0  # Good-Turing
    variety = 1 - (starts**2).sum() / resets**2  # the Gini-Simpson index
    if not sampler.may_freeze_noise:
        variety *= TUNING.visible_variety
    share = max(unseen, variety, TUNING.least_share if sampler.cells_hide_state else 0.0)
    in_all = np.sqrt(sampler.engine.steps + steps)
    if sampler.has_fixed_start:
        in_all /= TUNING.fixed_start
    due = max(_rounded(sampler, TUNING.reset_share * share * steps), int(in_all - resets))
    return min(due, (steps + 1) // 2)


def _rounded(sampler: Sampler, steps: float) -> int:
    """At random, which keeps the mean."""
    return int(steps + sampler.engine.rng.random())
