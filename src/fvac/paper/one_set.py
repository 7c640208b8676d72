"""The paper's estimator, with its single absorption set, for comparison."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fvac.estimation.interval import Round
from fvac.estimation.repetition import Job
from fvac.estimation.run import Map
from fvac.paper.fleming_viot import OneSet, Renewal, frequent_cells
from fvac.particles.nested import OCCUPANCY, TOTAL

_REPETITIONS = 16
_THRESHOLD = 0.05  # α
_FIRST_ROUND = 10**5


class _Order(NamedTuple):
    job: Job
    steps: int
    seed: tuple[int, ...]


class OneSetRun:
    """Its bias falls only as each repetition grows, so a larger round replaces those before it."""

    audit = None

    def __init__(self, job: Job, seed: int) -> None:
        self.job, self.seed, self.steps = job, seed, 0
        self.rounds: list[Round] = []

    def advance(self, room: float, wanted: float, spread: Map = map) -> bool:
        """As `Run.advance`. If no number of steps is `wanted`, it takes all the room at once."""
        size = room if wanted == np.inf else min(room, max(3 * self.steps, _FIRST_ROUND))
        if size < max(self.steps, 20 * _REPETITIONS):
            return False
        seeds = [(self.seed, len(self.rounds), index) for index in range(_REPETITIONS)]
        orders = [_Order(self.job, int(size / _REPETITIONS), seed) for seed in seeds]
        self.job.threads_help = self.job.problem.compiled
        results = list(spread(_repeat, orders))
        totals = np.array([(rate, 1, abs(rate), 0) for rate, _ in results], TOTAL)
        self.rounds = [replace(past, pilot=True) for past in self.rounds]
        self.rounds.append(Round(self.steps, sum(steps for _, steps in results), totals))
        self.steps += self.rounds[-1].steps
        return True


def _repeat(order: _Order) -> tuple[float, int]:
    """A twentieth of the steps picks the set, a fifth times its cycles; particles get the rest."""
    job, steps, seed = order
    engine = job.new_engine(seed)
    system, renewal = OneSet(engine, max(2, round(steps**0.5)), steps), Renewal()

    def values(log: np.ndarray) -> np.ndarray:
        job.check()
        return log["duration"] * log["event"] if job.measure == OCCUPANCY else log["reward"]

    system.restart()
    opening = system.run_chain(min(steps // 20, 10**5), keep_exits=False)
    visits = np.bincount(np.concatenate([log["cell"] for log in opening]))
    engine.cells.limit = 0  # all later cells are outside the set
    system.inside = frequent_cells(visits, _THRESHOLD) | (visits == visits.max())
    for log in system.run_chain(steps // 5):
        renewal.add_chain(log, values(log))
    for log in system.run_particles(steps):
        renewal.add_particles(log, values(log))
    return renewal.rate, engine.steps
