"""A repairable system with spares."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from numbers import Real
from operator import gt
from typing import Any

import numpy as np

from fvac.errors import FvacError, require_count, require_positive
from fvac.jit import hot, kernel
from fvac.problems.counts import MAX_COUNTS, Counts, added, one_for_each, replaced
from fvac.simulators.contract import Outcome, outcome
from fvac.simulators.function import Simulator
from fvac.simulators.rates import RateModel, Transition, transition

# The failed parts of each kind, and the repair time left to each part: infinite if it works.
Timed = tuple[Counts, tuple[float, ...]]


def repair(
    spares: Sequence[int] = (5, 6, 7),
    failures: Sequence[float] = (0.1, 0.2, 0.3),
    repairs: Sequence[float] = (1, 1, 1),
    spread: float | None = None,
) -> Simulator:
    """Several kinds of part with spares; the event is that some kind has no working part.

    One part of each kind runs, and fails at its rate in `failures`. Its repair starts at once,
    and takes 1 / `repairs` on average: exponential times, or with `spread` lognormal ones with
    that coefficient of variation. Failures are tallied, and one that finds no spare earns 1.
    The observation is the failed parts of each kind.
    """
    spares, failures, repairs = one_for_each(
        "kind", spares=spares, failures=failures, repairs=repairs
    )
    for count in spares:
        require_count("each number of spares", count, 0)
    for rate in (*failures, *repairs):
        require_positive("each rate", rate)
    none_failed, parameters = (0,) * len(spares), (*spares, *failures, *repairs)
    options: dict[str, Any] = {
        "states": math.prod(count + 2 for count in spares),
        "event": partial(_is_down, spares),
    }
    if spread is None:
        return RateModel(none_failed, _moves, parameters=parameters, **options)
    if not isinstance(spread, Real) or not 0 <= spread < math.inf:
        raise FvacError(f"spread must be a number of at least 0, not {spread!r}.")
    if (parts := sum(spares) + len(spares)) > MAX_COUNTS:
        raise FvacError(f"With spread, there are at most {MAX_COUNTS} parts, not {parts}.")
    sigma = math.sqrt(math.log1p(spread * spread))
    start = none_failed, (math.inf,) * parts
    return Simulator(start, _step, observe=_failed, parameters=(*parameters, sigma), **options)


def _is_down(spares: Sequence[int], failed: Counts) -> bool:
    return any(map(gt, failed, spares))


@hot
def _failure(failed: Counts, kind: int, parameters: np.ndarray) -> Transition:
    spares, rate = parameters[kind], parameters[len(failed) + kind]
    running, last = failed[kind] <= spares, failed[kind] == spares
    return transition(rate * running, added(failed, kind, 1), reward=last, tally=1.0)


@hot
def _moves(failed: Counts, action: int, parameters: np.ndarray) -> Iterator[Transition]:
    for kind in range(len(failed)):
        yield _failure(failed, kind, parameters)
        yield transition(failed[kind] * parameters[2 * len(failed) + kind], added(failed, kind, -1))


@hot
def _failed(state: Timed) -> Counts:
    return state[0]


@kernel
def _step(state: Timed, action: int, rng: np.random.Generator, parameters: np.ndarray) -> Outcome:
    """Run to the next failure or finished repair."""
    failed, left = state
    wait, kind, part, fails, first = math.inf, 0, 0, False, 0
    for own in range(len(failed)):
        working = -1
        for place in range(first, first + int(parameters[own]) + 1):
            if left[place] == math.inf:
                working = place
            elif left[place] < wait:
                wait, kind, part, fails = left[place], own, place, False
        first += int(parameters[own]) + 1
        if working >= 0:
            life = rng.standard_exponential() / _failure(failed, own, parameters).rate
            if life < wait:
                wait, kind, part, fails = life, own, working, True
    for place in range(len(left)):
        left = added(left, place, -wait)
    if not fails:
        return outcome((added(failed, kind, -1), replaced(left, part, math.inf)), duration=wait)
    sigma, move = parameters[-1], _failure(failed, kind, parameters)
    needed = rng.lognormal(-(sigma**2) / 2, sigma) / parameters[2 * len(failed) + kind]
    return outcome((move.state, replaced(left, part, needed)), move.reward, wait, tally=move.tally)
