"""The two factors of the gradient in one class's θ: p(K − 1) · [Q(admit) − Q(reject)].

K − 1, the *level*, is the one count at which the class's admission is random.
"""

from typing import NamedTuple, cast

import numpy as np

from fvac.paper.fvrl.stepping import Stepper

MAX_BATCH = 2048  # the most particles, or stored states
MAX_PAIRS = 8 * MAX_BATCH
CHAINS = np.arange(64)  # the slots of the plain chains; the other slots follow them
_ENTRIES, _FOUND, _FIRST = (len(CHAINS) + MAX_BATCH * block for block in range(3))
_SECOND, _SCRATCH = _FIRST + MAX_PAIRS, _FIRST + 2 * MAX_PAIRS
_MAX_TICKS = 5000
_BEYOND = 0x9E3779B97F4A7C15  # a jump in the random stream, past all that either run drew
_ENOUGH_ENTRIES = 20  # for the plain chains to know the law and rate of entering a count
_NEGLIGIBLE = 0.01  # the share of the survival probability at which particles stop


class Sample:
    """States drawn in proportion to their weights, from a stream: one reservoir in each slot."""

    def __init__(self, stepper: Stepper, first: int, size: int) -> None:
        self.engine, self.slots, self.weight = stepper.engine, first + np.arange(size), 0.0

    def offer(self, slots: np.ndarray, weights: np.ndarray) -> None:
        if (weight := weights.sum()) > 0:
            rng, self.weight = self.engine.rng, self.weight + weight
            replaced = self.slots[rng.random(len(self.slots)) < weight / self.weight]
            self.engine.copy(rng.choice(slots, len(replaced), p=weights / weight), replaced)


class Visits(NamedTuple):
    """What a run learned of the level."""

    states: np.ndarray  # slots that hold a sample of its states; empty if it was not reached
    rate: float  # p: steps from the level, for each unit of time
    gain: float  # the reward per unit of time, as far as the plain chains saw it
    home: int  # the cell that they were in most often


def visit_level(stepper: Stepper, own: int, level: int, size: int, particles: bool) -> Visits:
    """Run the plain chains and then, if they seldom got to the level, Fleming-Viot."""
    ticks = size // 2
    stepper.engine.reserve(_SCRATCH + ticks * len(CHAINS))
    path = _SCRATCH + np.arange(ticks * len(CHAINS)).reshape(ticks, -1)
    reward = time = 0.0
    for stored in path:
        records = stepper.advance(CHAINS, stepper.admitted(CHAINS))
        stepper.engine.copy(CHAINS, stored)
        reward, time = reward + records["reward"].sum(), time + records["duration"].sum()
    counts = stepper.counts(path)[..., own]
    found = Sample(stepper, _FOUND, size)
    floor = _floor(counts, level) if particles else level
    if floor == level:
        found.offer(path.ravel(), (counts == level).ravel())
    else:
        entries = Sample(stepper, _ENTRIES, size)
        entries.offer(path[1:].ravel(), _entered(counts, floor).ravel())
        _fleming_viot(stepper, entries, found, own, floor, level)
    time = time or np.inf
    states = found.slots[: size * bool(found.weight)]
    home = np.bincount(stepper.engine.slots["cell"][path].ravel()).argmax()
    return Visits(states, found.weight / time, reward / time, int(home))


def _entered(counts: np.ndarray, floor: int) -> np.ndarray:
    return (counts[:-1] < floor) & (counts[1:] >= floor)


def _floor(counts: np.ndarray, level: int) -> int:
    """J: the highest count, up to the level, that was often entered. Those below it absorb."""
    candidates = range(min(level, counts.max()), counts.min(), -1)
    return next((j for j in candidates if _entered(counts, j).sum() >= _ENOUGH_ENTRIES), level)


def _fleming_viot(
    stepper: Stepper, entries: Sample, found: Sample, own: int, floor: int, level: int
) -> None:
    """Particles from the entries. An absorbed one jumps to a survivor, and all weights shrink."""
    particles, rng = entries.slots, stepper.engine.rng
    weight, least = entries.weight / len(particles), 0.0
    for _ in range(_MAX_TICKS):
        counts = stepper.counts(particles)[:, own]
        found.offer(particles, weight * (counts == level))
        alive = counts >= floor
        if found.weight and not least:
            least = _NEGLIGIBLE * weight
        weight *= alive.mean()
        if weight <= least or (not least and weight < 1e-30):
            return
        stepper.engine.copy(rng.choice(particles[alive], (~alive).sum()), particles[~alive])
        stepper.advance(particles, stepper.admitted(particles))


def action_differences(
    stepper: Stepper, visits: Visits, own: int, steps: int
) -> tuple[np.ndarray, int]:
    """Samples of Q(admit) − Q(reject), for about `steps`; and how many pairs never met."""
    count, began = len(visits.states), stepper.engine.steps
    batches, unmet = [np.zeros(0)], 0
    while count >= len(visits.states) > 0:
        differences, apart = _pairs(stepper, visits, own, count)
        batches.append(differences)
        unmet, used = unmet + apart, stepper.engine.steps - began
        count = min(sum(map(len, batches)) * (steps - used) // used, MAX_PAIRS)
    return np.concatenate(batches), unmet


def _pairs(stepper: Stepper, visits: Visits, own: int, count: int) -> tuple[np.ndarray, int]:
    """Two runs from each state, one that first admits and one that first rejects, until they meet.

    The two runs of a pair draw the same random numbers, so that they differ little. A run that
    gets home waits there for the other: in a periodic chain, they might never meet otherwise.
    """
    engine, pairs = stepper.engine, np.arange(count)
    differences, waiting = np.zeros(len(pairs)), np.zeros((2, len(pairs)), bool)
    for first in (_FIRST, _SECOND):
        engine.copy(np.resize(visits.states, count), first + pairs)
    for tick in range(_MAX_TICKS):
        if not len(pairs):
            break
        together = pairs[~waiting.any(axis=0)]  # first in both batches, to draw the same numbers
        uniforms, stream = engine.rng.random(len(pairs)), engine.rng.bit_generator.state
        for first, sign, alone in ((_FIRST, 1, waiting[1]), (_SECOND, -1, waiting[0])):
            engine.rng.bit_generator.state = stream
            moving = np.concatenate([together, pairs[alone]])
            admitted = stepper.admitted(first + moving, uniforms[: len(moving)])
            if tick == 0:
                admitted[:, own] = sign > 0
            records = stepper.advance(first + moving, admitted)
            differences[moving] += sign * (records["reward"] - visits.gain * records["duration"])
        cast(np.random.PCG64, engine.rng.bit_generator).advance(_BEYOND)
        cells = engine.slots["cell"][[_FIRST + pairs, _SECOND + pairs]]
        apart = cells[0] != cells[1]
        pairs, waiting = pairs[apart], cells[:, apart] == visits.home
    return differences, len(pairs)
