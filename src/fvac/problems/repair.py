"""A repairable system with spares."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from numbers import Real
from operator import gt

import numpy as np

from fvac.errors import FvacError, require_count, require_positive
from fvac.jit import hot, kernel, specialize
from fvac.models.rates import RateModel, Transition, transition
from fvac.models.simulator import Simulator
from fvac.models.step import Outcome, outcome
from fvac.problems.counts import Counts, added, one_for_each

MAX_TIMED_SPARES = 100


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
    none_failed = (0,) * len(spares)
    parameters = (*spares, *failures, *repairs)
    states = math.prod(count + 2 for count in spares)  # from 0 to spares + 1 parts have failed
    event = partial(_is_down, spares)
    if spread is None:
        return RateModel(none_failed, _moves, states=states, parameters=parameters, event=event)
    if not isinstance(spread, Real) or not 0 <= spread < math.inf:
        raise FvacError(f"spread must be a number of at least 0, not {spread!r}.")
    if max(spares) > MAX_TIMED_SPARES:
        raise FvacError(f"With spread, a kind has at most {MAX_TIMED_SPARES} spares.")
    sigma = math.sqrt(math.log1p(spread * spread))  # of the repair time's logarithm
    return Simulator(
        np.zeros((len(spares), max(spares) + 2)),
        _step,
        observe=_observer(none_failed),
        states=states,
        parameters=(*parameters, sigma),
        event=event,
    )


def _is_down(spares: Sequence[int], failed: Counts) -> bool:
    return any(map(gt, failed, spares))


@hot
def _failure(failed: float, kind: int, kinds: int, parameters: np.ndarray) -> tuple[float, bool]:
    """The rate of a kind's next failure, and whether that finds no spare."""
    spares = parameters[kind]
    rate = parameters[kinds + kind] if failed <= spares else 0.0
    return rate, failed == spares


@hot
def _moves(failed: Counts, action: int, parameters: np.ndarray) -> Iterator[Transition]:
    kinds = len(failed)
    for kind in range(kinds):
        rate, no_spare = _failure(failed[kind], kind, kinds, parameters)
        yield transition(rate, added(failed, kind, 1), reward=no_spare, tally=1.0)
        repair_rate = parameters[2 * kinds + kind]
        yield transition(failed[kind] * repair_rate, added(failed, kind, -1))


@cache
def _observer(none_failed: Counts) -> Callable[[np.ndarray], Counts]:
    @specialize
    def observe(state: np.ndarray) -> Counts:
        failed = none_failed
        for kind in range(len(failed)):
            failed = added(failed, kind, int(state[kind, 0]))
        return failed

    return observe


@kernel
def _step(
    state: np.ndarray, action: int, rng: np.random.Generator, parameters: np.ndarray
) -> Outcome:
    """Run to the next failure or finished repair.

    Each kind has a row of the state: its failed parts, then the time left of each one's repair.
    """
    kinds = len(state)
    wait = math.inf  # until the first event,
    kind = 0  # which befalls this kind,
    finished = 0  # and ends the repair in this column, or is a failure if 0
    for row in range(kinds):
        rate, _ = _failure(state[row, 0], row, kinds, parameters)
        life = rng.standard_exponential() / rate if rate else math.inf
        if life < wait:
            wait, kind, finished = life, row, 0
        for part in range(1, 1 + int(state[row, 0])):
            if state[row, part] < wait:
                wait, kind, finished = state[row, part], row, part
    for row in range(kinds):
        for part in range(1, 1 + int(state[row, 0])):
            state[row, part] -= wait
    failed = int(state[kind, 0])
    if finished:
        state[kind, 0] = failed - 1
        state[kind, finished] = state[kind, failed]
        return outcome(state, duration=wait)
    sigma = parameters[-1]
    repair_rate = parameters[2 * kinds + kind]
    state[kind, 0] = failed + 1
    state[kind, failed + 1] = rng.lognormal(-(sigma**2) / 2, sigma) / repair_rate
    _, no_spare = _failure(failed, kind, kinds, parameters)
    return outcome(state, reward=no_spare, duration=wait, tally=1.0)
