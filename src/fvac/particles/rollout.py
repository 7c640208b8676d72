"""Plain simulation of some particles, with no resampling."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fvac.particles.population import Population

Act = Callable[[np.ndarray], np.ndarray]  # from slots to their actions


class Tick(NamedTuple):
    slots: np.ndarray  # those that took a step, which was no reset
    records: np.ndarray  # one for each
    alive: np.ndarray  # the slots that go on


def rollout(
    population: Population, slots: np.ndarray, act: Act, *, horizon: int | None = None
) -> Iterator[Tick]:
    """Move each particle once at each tick, for as long as ticks are asked for.

    A particle whose episode has ended is reset at its next tick. With a `horizon` it stops there
    instead, or when its episode has lasted that many steps.
    """
    engine = population.engine
    while len(slots):
        ended = _ended(engine.records.take(slots))
        moving = slots
        if ended.any():
            moving = slots[~ended]
            population.reset(slots[ended])
        records = population.advance(moving, act(moving))
        if horizon is not None:
            slots = moving[~_ended(records) & (population.depths[moving] < horizon)]
        yield Tick(moving, records, slots)


def draw_actions(population: Population, slots: np.ndarray) -> np.ndarray:
    """From the engine's own policy."""
    engine = population.engine
    cumulative = engine.action_probabilities[slots].cumsum(axis=1)
    points = engine.rng.random((len(slots), 1)) * cumulative[:, -1:]
    return (cumulative <= points).sum(axis=1)


def _ended(records: np.ndarray) -> np.ndarray:
    return records["terminated"] | records["truncated"]
