"""The paper's estimator, with its single absorption set: equation (3), repeated independently."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fvac.errors import FvacError
from fvac.estimation.estimator import Allowance, Estimator, Map
from fvac.estimation.job import Job
from fvac.estimation.measurement import Measurement
from fvac.estimation.rounds import TOTAL, Round, measurement_of
from fvac.models.quantities import amount
from fvac.paper.fleming_viot import FlemingViot, frequent_cells
from fvac.paper.renewal import Renewal

_REPETITIONS = 16
_THRESHOLD = 0.05  # α
_FIRST_ROUND = 10**5
_LONGEST_OPENING = 10**5
_FEWEST_STEPS = 20  # of a repetition, so that its opening has one


class _Order(NamedTuple):
    job: Job
    steps: int
    seed: tuple[int, ...]


class _Report(NamedTuple):
    value: float
    steps: int
    episodes: int


class OneSetEstimator(Estimator):
    """Its bias falls only as each repetition grows, so a larger round replaces those before it."""

    def __init__(self, job: Job, seed: int) -> None:
        super().__init__(job, seed)
        self.rounds: list[Round] = []
        name = job.quantity.name
        if name not in ("reward", "probability"):
            raise FvacError(f"The one-set method gives a reward or a probability, not a {name}.")

    def advance(self, allowance: Allowance, spread: Map = map) -> bool:
        """If no number of steps is `wanted`, it takes all the room at once."""
        room, wanted, _ = allowance
        size = room if wanted == np.inf else min(room, max(3 * self.steps, _FIRST_ROUND))
        if size < max(self.steps, _FEWEST_STEPS * _REPETITIONS):
            return False
        seeds = [(self.seed, len(self.rounds), index) for index in range(_REPETITIONS)]
        orders = [_Order(self.job, int(size / _REPETITIONS), seed) for seed in seeds]
        self.job.threads_help = getattr(self.job.problem, "compiled", False)
        reports = list(spread(_repeat, orders))
        totals = np.zeros(len(reports), TOTAL)
        totals["numerator"] = [report.value for report in reports]
        totals["denominator"] = 1
        totals["absolute_sum"] = abs(totals["numerator"])
        steps = sum(report.steps for report in reports)
        self.rounds = [replace(past, pilot=True) for past in self.rounds]
        self.rounds.append(Round(self.steps, steps, totals))
        self.steps += steps
        self.episodes += sum(report.episodes for report in reports)
        return True

    def measurement(self) -> Measurement:
        return measurement_of(self.rounds)


def _repeat(order: _Order) -> _Report:
    """A twentieth of the steps picks the set, a fifth times its cycles; particles get the rest."""
    job, steps, seed = order
    engine = job.new_engine(seed)
    system = FlemingViot(engine, particles=max(2, round(steps**0.5)), budget=steps)
    renewal = Renewal()

    def numerators(log: np.ndarray) -> np.ndarray:
        job.stop_if_cancelled()
        return amount(job.quantity.numerator, log, left=log["event"], arrived=False, ended=False)

    system.restart()
    opening = system.run_chain(min(steps // 20, _LONGEST_OPENING), keep_exits=False)
    visits = np.bincount(np.concatenate([log["cell"] for log in opening]))
    engine.cells.limit = 0  # all later cells are outside the set
    system.inside = frequent_cells(visits, _THRESHOLD) | (visits == visits.max())
    for log in system.run_chain(steps // 5):
        renewal.add_chain(log, numerators(log))
    for log in system.run_particles(steps):
        renewal.add_particles(log, numerators(log))
    return _Report(renewal.rate, engine.steps, engine.episodes)
