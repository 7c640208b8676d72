"""The two factors of the gradient in one class's θ: p(K − 1) · [Q(admit) − Q(reject)].

K − 1, the *level*, is the one count at which the class's admission is random.
"""

from typing import NamedTuple, cast

import numpy as np

from fvac.paper.fvrl.admitting import AdmittingPopulation
from fvac.particles.archive import Archive, Reservoir
from fvac.particles.fleming_viot import reactivate
from fvac.particles.rollout import rollout

MAX_BATCH = 2048  # the most particles, or stored states
MAX_PAIRS = 8 * MAX_BATCH
_CHAINS = 64
_MAX_TICKS = 5000
_BEYOND = 0x9E3779B97F4A7C15  # a jump in the random stream, past all that either run drew
_ENOUGH_ENTRIES = 20  # for the plain chains to know the law and rate of entering a count
_NEGLIGIBLE = 0.01  # the share of the survival probability at which particles stop
_HOPELESS = 1e-30  # a particle's weight at which they stop if the level has not been reached


class Visits(NamedTuple):
    """What a run learned of the level."""

    states: np.ndarray  # slots that hold a sample of its states; empty if it was not reached
    rate: float  # p: steps from the level, for each unit of time
    gain: float  # the reward per unit of time, as far as the plain chains saw it
    commonest_cell: int  # of those chains


class GradientSampler:
    """Plain chains that carry on from one estimate to the next, and room for the rest."""

    def __init__(self, population: AdmittingPopulation) -> None:
        self.population = population
        self.engine = population.engine
        self.chains = population.allocate(_CHAINS)
        self.paths = Archive(population)
        self.entries = Reservoir(
            population, MAX_BATCH
        )  # into the counts outside the absorption set
        self.at_level = Reservoir(population, MAX_BATCH)
        self.admitting = population.allocate(MAX_PAIRS)
        self.rejecting = population.allocate(MAX_PAIRS)
        population.reset(self.chains)

    def visit_level(self, job_class: int, level: int, size: int, *, particles: bool) -> Visits:
        """Run the plain chains and then, if they seldom got to the level, Fleming-Viot."""
        path, reward, time = self._run_chains(ticks=size // 2)
        jobs = self.population.jobs(path)[..., job_class]
        floor = _floor(jobs, level) if particles else level
        self.at_level.clear(size)
        if floor == level:
            self.at_level.offer(path.ravel(), (jobs == level).ravel())
        else:
            self.entries.clear(size)
            self.entries.offer(path[1:].ravel(), _entered(jobs, floor).ravel())
            self._fleming_viot(job_class, floor, level)
        time = time or np.inf
        commonest = np.bincount(self.engine.records["cell"][path].ravel()).argmax()
        rate = self.at_level.weight / time
        return Visits(self.at_level.sample, rate, reward / time, int(commonest))

    def action_gaps(self, visits: Visits, job_class: int, steps: int) -> tuple[np.ndarray, int]:
        """Samples of Q(admit) − Q(reject), for about `steps`; and how many pairs never met."""
        began = self.engine.steps
        gaps, unmet = np.zeros(0), 0
        count = len(visits.states)
        while count >= len(visits.states) > 0:
            more, apart = self._coupled_pairs(visits, job_class, count)
            gaps = np.append(gaps, more)
            unmet += apart
            used = self.engine.steps - began
            count = min(len(gaps) * (steps - used) // used, MAX_PAIRS)
        return gaps, unmet

    def _run_chains(self, ticks: int) -> tuple[np.ndarray, float, float]:
        """The slots that hold their states, by tick and chain; and their reward and time."""
        places = np.arange(ticks * _CHAINS).reshape(ticks, _CHAINS)
        self.paths.grow(max(places.size - len(self.paths), 0))
        reward = time = 0.0
        moves = rollout(self.population, self.chains, self.population.actions)
        for row, tick in zip(places, moves, strict=False):
            self.paths.store(self.chains, row)
            reward += tick.records["reward"].sum()
            time += tick.records["duration"].sum()
        return self.paths.slots[places], reward, time

    def _fleming_viot(self, job_class: int, floor: int, level: int) -> None:
        """Particles start from the entries, and are absorbed below the floor."""
        population, particles = self.population, self.entries.sample
        weight = self.entries.weight  # of all the particles
        population.weights[particles] = weight / len(particles)
        least = _HOPELESS * len(particles)
        for _ in range(_MAX_TICKS):
            jobs = population.jobs(particles)[:, job_class]
            is_first_visit = not self.at_level.weight and (jobs == level).any()
            if is_first_visit:
                least = _NEGLIGIBLE * weight
            self.at_level.offer(particles, population.weights[particles] * (jobs == level))
            weight = reactivate(population, particles, absorbed=jobs < floor)
            if weight <= least:
                return
            population.advance(particles, population.actions(particles))

    def _coupled_pairs(self, visits: Visits, job_class: int, count: int) -> tuple[np.ndarray, int]:
        """Two runs from each state, one that first admits and one that rejects, until they meet.

        The two runs of a pair draw the same random numbers, so that they differ little. A run that
        gets to the commonest cell waits there, or in a periodic chain they might never meet.
        """
        population, stream = self.population, cast(np.random.PCG64, self.engine.rng.bit_generator)
        runs = np.array([self.admitting[:count], self.rejecting[:count]])
        for slots in runs:
            population.clone(np.resize(visits.states, count), slots)
        gaps = np.zeros(count)
        pairs = np.arange(count)  # those that have not met
        waiting = np.zeros((2, count), bool)
        for tick in range(_MAX_TICKS):
            if not len(pairs):
                break
            together = pairs[~waiting.any(axis=0)]  # first in both batches, to draw alike
            uniforms = self.engine.rng.random(len(pairs))
            position = stream.state
            for side, sign in enumerate((1, -1)):
                stream.state = position
                moving = np.concatenate([together, pairs[waiting[1 - side]]])
                slots = runs[side][moving]
                admitted = population.admitted(slots, uniforms[: len(moving)])
                if tick == 0:
                    admitted[:, job_class] = sign > 0
                records = population.advance(slots, population.actions(slots, admitted))
                gaps[moving] += sign * (records["reward"] - visits.gain * records["duration"])
            stream.advance(_BEYOND)
            cells = self.engine.records["cell"][runs.take(pairs, axis=1)]
            apart = cells[0] != cells[1]
            pairs = pairs[apart]
            waiting = cells[:, apart] == visits.commonest_cell
        return gaps, len(pairs)


def _entered(jobs: np.ndarray, floor: int) -> np.ndarray:
    return (jobs[:-1] < floor) & (jobs[1:] >= floor)


def _floor(jobs: np.ndarray, level: int) -> int:
    """J: the highest count, up to the level, that was often entered. Those below it absorb."""
    for floor in range(min(level, jobs.max()), jobs.min(), -1):
        if _entered(jobs, floor).sum() >= _ENOUGH_ENTRIES:
            return floor
    return level
