"""The estimator for a simulator whose states that matter can be listed.

No particle has to find its way to a rare state: each state is stored when it is first met, and
its step is studied from there.

1. Explore. States are probed for all their outcomes, in order of their flux (`exploring.py`).
2. Sample. Each one's step is sampled in strata, so that a rare outcome costs no more than a common
   one (`sampling.py`).
3. Solve. The chain of those probabilities gives the value exactly, wells and closed classes
   included. It also gives each state's part in the error, and a bound on the part of what is
   unexplored (`sensitivity.py`). Those say where the next round goes.

If the states do not run out, it gives way to the weighted ensemble.
"""

import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from fvac.empirical.allocation import allocate
from fvac.empirical.counts import merged
from fvac.engine.engine import Engine
from fvac.errors import FvacError
from fvac.estimation.ensemble.estimator import WeightedEnsemble
from fvac.estimation.estimator import Allowance, ByCell, Estimator, Map
from fvac.estimation.job import Job
from fvac.estimation.measurement import Diagnostics, Measurement
from fvac.estimation.nodes import FIRST_CELL
from fvac.estimation.tabular import findings
from fvac.estimation.tabular.exploring import explore, sample_all
from fvac.estimation.tabular.findings import open_flux, trials_of
from fvac.estimation.tabular.probing import new_witnesses
from fvac.estimation.tabular.sensitivity import Solution, sampled_moves
from fvac.estimation.tabular.states import by_state
from fvac.estimation.tabular.table import REPLICATES, Table, new_table, with_room
from fvac.models.simulator import Simulator
from fvac.observations import hashable
from fvac.particles.archive import Archive
from fvac.particles.population import Population
from fvac.partitions.cells import Cells
from fvac.runs.loop import Row


@dataclass(frozen=True)
class Tuning:
    first_round: int = 2000
    growth: float = 0.3  # a round's steps, as a share of those before it
    largest_round: int = 2**26
    chunk: int = 2**20  # steps, between which Ctrl-C is heard
    # A far state may hold a well or a fortune, which no flux bounds. So exploring goes on for:
    breadth: int = 2000  # this many states,
    breadth_steps: int = 100_000  # or steps,
    deepest: float = 1e-140  # or down to this flux, whose square is among the smallest floats
    negligible: float = 0.2  # what is unexplored, beside the standard error
    blind_samples: int = 10_000  # the fewest in all: they meet what probes cannot
    least_trials: int = 256  # of a state that is relevant, and not tiled
    blind_share: float = 0.2  # of a round of samples, which goes where a plain run would
    flattening: float = 0.6  # steps follow this power of a state's influence, itself an estimate
    # The states will not run out if, past either size, the flux into the frontier is above the
    # number explored to the power -1.5,
    wide_frontier: int = 1000
    many_states: int = 5000
    most_states: int = 50_000
    # unless they lie along a line, such as a clock's, which may yet end or come round:
    thin: int = 50  # states for each step of depth
    long_line: int = 500  # states; past that, it may take a fifth of the budget
    longest_line: int = 250_000


TUNING = Tuning()


class TabularEstimator(Estimator):
    def __init__(self, job: Job, seed: int) -> None:
        super().__init__(job, seed)
        seen = by_state(job)
        cells = Cells(seen.partition)
        event, policy = seen.quantity.event, seen.policy
        self.engine = Engine(
            seen.problem, seed, cells=cells, event=event, policy=policy, steerable=True
        )
        self.archive = Archive(Population(self.engine))
        self.table: Table = new_table(self.archive, job.quantity, seed)
        self.witnesses = new_witnesses()
        self.solution: Solution | None = None
        self.affordable = math.inf  # the steps that the whole run may take
        self.is_full = False  # whether a chain with more states would be too dear to solve
        self.surprises = 0  # that every state has been probed for

    def advance(self, allowance: Allowance, spread: Map = map) -> bool:
        self.affordable = self.steps + allowance.left
        self.engine.audit = self.audit
        first = min(TUNING.first_round, self.affordable / 10)
        size = min(max(first, TUNING.growth * self.steps), TUNING.largest_round)
        self.table.progress["limit"] = min(self.steps + allowance.room, 2**62)
        before, steerable = self.steps, True
        with self.engine.blaming_draws():
            least_flux = self._least_flux_to_explore()
            if least_flux is not None:
                steerable = self._explore(size, least_flux)
            if self.engine.steps == before and self.solution is not None:
                self._sample(self.solution, min(size, max(allowance.wanted, size / 3)))
        self.steps = self.engine.steps
        if not (steerable and self._solve()):
            self.successor = WeightedEnsemble(self.job, self.seed)
        return self.steps > before

    def _least_flux_to_explore(self) -> float | None:
        """None if what is unexplored cannot matter."""
        solution = self.solution
        if self.is_full:
            return None
        if solution is None or not solution.met or self._wants_breadth():
            return TUNING.deepest
        error = min(solution.errors.total, 0.1 * solution.scale)
        if solution.missing <= TUNING.negligible * error:
            return None
        if solution.missing > solution.scale:
            return TUNING.deepest
        parts = np.sort(open_flux(self._states))
        allowed = parts.sum() * TUNING.negligible * error / solution.missing
        return max(parts[np.cumsum(parts).searchsorted(allowed / 10)] / 2, TUNING.deepest)

    def _wants_breadth(self) -> bool:
        quantity = self.job.quantity
        if self.is_full or (quantity.is_of_event and quantity.is_per_episode):  # worth 1 at most
            return False
        has_time = self.steps < min(TUNING.breadth_steps, self.affordable / 2)
        return bool(
            has_time
            and self._explored.sum() < TUNING.breadth
            and open_flux(self._states).max() > TUNING.deepest
        )

    def _explore(self, size: float, least_flux: float) -> bool:
        """False if the model turns out to draw from another generator."""
        pause = self.engine.steps + int(min(size, TUNING.chunk)) + 1
        before = self.job.other_generators()
        while not explore(
            self._joined(),
            self.witnesses,
            np.flatnonzero(open_flux(self._states)),
            least_flux,
            pause,
        ):
            pass
        return self.job.other_generators() == before

    def _sample(self, solution: Solution, size: float) -> None:
        states = self._states
        costs = REPLICATES * np.maximum(states["cycle"], 1)
        trials, rng = trials_of(states).astype(float), self.engine.rng
        is_random = self._explored & states["is_random"]
        errors = solution.errors
        influence = np.maximum(errors.influence, errors.deviations * np.sqrt(trials) / 2)
        influence = (influence * is_random) ** TUNING.flattening
        if self.job.quantity.by_cell or not influence.any():
            influence = 1.0 * is_random
        blind = int(TUNING.blind_share * size)
        more = allocate(influence, trials, int(size) - blind, rng.random())
        more += allocate(solution.visits.clip(0, 1) * is_random, trials + more, blind, rng.random())
        cycles = states["cycles"] + (more / costs + rng.random(len(more))).astype(int)
        cycles = np.maximum(cycles, self._least_cycles(solution))
        first = more.argmax()  # whatever the rounding, the round takes some steps
        cycles[first] = max(cycles[first], states["cycles"][first] + 1)
        nodes = np.flatnonzero(cycles > states["cycles"])
        nodes = nodes[np.argsort(states["cycles"][nodes] / cycles[nodes])]  # the neediest first
        progress, has_room, before = self.table.progress[0], False, -1
        limit = int(progress["limit"])
        while self.engine.steps > before or not has_room:
            before = self.engine.steps
            progress["limit"] = min(before + TUNING.chunk, limit)
            has_room = sample_all(self._joined(), nodes, cycles[nodes])

    def _least_cycles(self, solution: Solution) -> np.ndarray:
        """A state's influence is itself an estimate, which too few trials could keep too low."""
        states = self._states[: solution.size]
        trials = REPLICATES * np.maximum(states["cycle"], 1)
        cycles = np.where(states["is_tiled"], 1, -(-TUNING.least_trials // trials))
        return cycles * (solution.relevant & states["is_random"])

    def _solve(self) -> bool:
        """False if the states will not run out."""
        table, progress = self.table, self.table.progress[0]
        states, entries = self._states, table.counts.used
        if progress["endless"] or not len(entries):
            return False
        current = entries["action"] // (REPLICATES + 1) == states["generation"][entries["source"]]
        if not current.all():
            entries = entries[current]
            self.table = table._replace(counts=merged([entries]))
        try:
            solution = Solution(sampled_moves(entries, states), states.copy(), self.job.quantity)
        except FvacError:  # its elimination would fill in
            return self._shrink()
        self.solution, states["flux"] = solution, solution.flux
        if progress["surprises"] > self.surprises:
            self.surprises = int(progress["surprises"])
            states["unexplored"], states["resolution"] = 1, np.inf
            solution.states["unexplored"] = 1
        return not self._is_hopeless(solution)

    def _shrink(self) -> bool:
        """Go back to the last chain for good, if that was nearly whole. Otherwise give False."""
        last = self.solution
        if last is None or self.is_full or not last.met or last.missing > last.scale:
            return False
        self.is_full = True
        states = self._states
        is_new = self._explored
        is_new[: last.size] &= last.states["generation"] == 0
        for name, value in {"generation": 0, "cycles": 0, "is_random": 0, "unexplored": 1}.items():
            states[name][is_new] = value
        return self._solve()

    def _is_hopeless(self, solution: Solution) -> bool:
        explored = self._explored
        frontier = ~explored & (solution.flux > 0)
        flux, width, size = solution.flux[frontier].sum(), frontier.sum(), explored.sum()
        if self.is_full or (solution.met and solution.missing <= 0.01 * solution.scale):
            return False
        if width and self.steps > self.affordable / 2:
            return not (solution.met and solution.missing < solution.scale)
        if size < TUNING.thin * self._states["depth"].max():
            is_dear = size > TUNING.long_line and self.steps > self.affordable / 5
            return bool(is_dear or size > TUNING.longest_line)
        is_large = width > TUNING.wide_frontier or size > TUNING.many_states
        return bool((is_large and flux > size**-1.5) or size > TUNING.most_states)

    def measurement(self) -> Measurement:
        solution, states = self.solution, self._states
        if solution is None:
            return Measurement()
        found = Measurement(
            met=solution.met,
            ruled_out=findings.ruled_out(states),
            not_ruled_out=findings.not_ruled_out(states, solution),
        )
        if not solution.met or solution.timeless:
            return found
        errors, numerators = solution.errors, solution.moves.numerators
        bias = solution.missing / (solution.scale or 1)
        return replace(
            found,
            ratio=solution.value,
            scale=solution.scale,
            error=math.hypot(errors.total + 2 * errors.curvature, solution.missing),
            one_sign=bool(numerators.min() >= 0 or numerators.max() <= 0),
            diagnostics=Diagnostics(bias, errors.freedom, settling=self._settling(solution)),
        )

    def _settling(self, solution: Solution) -> float:
        states = self._states
        if self._wants_breadth() or (states["cycles"] < self._least_cycles(solution)).any():
            return 0.0
        if not states["is_random"].any():
            return math.inf
        due = min(TUNING.blind_samples, self.affordable / 4)
        return float(self.table.progress[0]["samples"] / due)

    @property
    def cells(self) -> int:
        return int(self._explored[FIRST_CELL:].sum())

    def levels(self) -> list[Row]:
        return [] if self.solution is None else findings.levels(self.solution)

    def distribution(self) -> tuple[ByCell, ByCell]:
        """By observation."""
        if self.solution is None:
            return {}, {}
        observe = cast(Simulator, self.job.problem).observation
        keys = (hashable(observe(state)) for state in self.engine.cells.observations)
        return findings.distribution(self.solution, keys)

    @property
    def _states(self) -> np.ndarray:
        return self.table.states[: self.table.progress[0]["nodes"]]

    @property
    def _explored(self) -> np.ndarray:
        return self._states["generation"] > 0

    def _joined(self) -> Table:
        self.table = with_room(self.table, self.archive)
        return self.table

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"table": self.table._replace(particles=None)}  # type: ignore[arg-type]
