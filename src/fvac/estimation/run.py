"""A run on nested sets, a round at a time. Between rounds, its state is plain data.

Each round is steered by a guide made from the rounds before it, and so stays unbiased.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fvac.copying.audit import Audit
from fvac.estimation import guide
from fvac.estimation.coarse import Paths, plain_paths
from fvac.estimation.coarsening import SHORT_PATHS, Coarsening, Stage
from fvac.estimation.interval import Round
from fvac.estimation.knowledge import Knowledge
from fvac.estimation.model import Model
from fvac.estimation.repetition import Job, Order, Report, Saved, joined, picked, repeat
from fvac.particles.edges import RESTART
from fvac.particles.nested import ARRIVALS, HITS, OCCUPANCY, RETURN, Rules
from fvac.partitions.cells import Cells

Map = Callable[..., Iterable[Any]]  # the built-in `map`, or an executor's

CHAINS = 32
_FIRST_ROUND, _LARGEST_ROUND = 2000, 2**27
_MOST_CELLS = 200_000
_SETTLED = 1000  # the steps for each edge after which one repetition in 8 is enough to learn from


class Run:
    """With `nested` off, it is plain Monte Carlo. With `whole` on, every cell matters."""

    def __init__(self, job: Job, seed: int, nested: bool = True, whole: bool = False) -> None:
        self.job, self.seed, self.nested, self.whole = job, seed, nested, whole
        self.steps = self.longest = 0
        self.began = 0  # the steps before the present cells were chosen
        self.reserve = 0.0  # the steps that a round needs to finish its episodes
        self.audit: Audit | None = None  # it goes with the first repetition of each round
        self.rounds: list[Round] = []
        self.chains: Saved | None = None
        self.chain_nodes = np.zeros(CHAINS, int)
        self.known = Knowledge(Cells(job.cell))
        self.nodes = guide.plain_guide()
        self.searching = self.piloting = nested  # a pilot searches, then lets the model settle
        self.hurried = False  # whether the budget cut the search short
        stage = Stage.EXACT if job.cell is None else Stage.LAST
        self.coarsening = Coarsening(stage, whole, self.bounded)
        self.trapped_at = 0  # the steps by the time that a trap was first seen

    @property
    def age(self) -> int:
        """The steps on the present cells."""
        return self.steps - self.began

    @property
    def bounded(self) -> bool:
        """Whether it is known that no state yet unseen is worth more than those seen."""
        return not self.whole and self.job.measure in (OCCUPANCY, ARRIVALS, HITS)

    @property
    def finishing(self) -> bool:
        """Whether rounds hold whole episodes, which leaves no bias at their ends."""
        return self.job.measure in (RETURN, HITS)

    @property
    def traps(self) -> int:
        """The number of sets of cells that were never left. It is 1 for a small, mixing model."""
        model = self.known.model
        return 0 if model is None else len(np.unique(model.traps[model.traps >= 0]))

    @property
    def trapped(self) -> bool:
        """Whether every chain is in one of them."""
        model = self.known.model
        return model is not None and bool((model.traps[self.chain_nodes] >= 0).all())

    def advance(self, room: float, wanted: float, spread: Map = map) -> bool:
        """Run a round of at most `room` steps, and about `wanted` at most. False if none fits."""
        if room < max(2 * CHAINS + self.reserve, self.longest, self.steps / 100):
            return False
        first = min(_FIRST_ROUND, (self.steps + room) / 10)
        size = max(first, self.age * (0.15 if self.piloting else 0.3), CHAINS)
        size = min(size, max(wanted, self.steps / 20, first), _LARGEST_ROUND)
        size = min(size, 0.6 * (room - self.reserve))
        cells = len(self.known.cells)
        reports = self.known.add(list(spread(repeat, self._orders(size, room))))
        self._record(reports)
        spent = self.rounds[-1].steps
        if self.finishing:
            self.reserve = max(0.8 * self.reserve, 1.2 * (spent - size))
            if room < 2 * spent and (self.chain_nodes != RESTART).any():  # cut short for good
                self.rounds[-1] = replace(self.rounds[-1], pilot=True)
        if not self._coarsen((len(self.known.cells) - cells) / spent, room - spent) and self.nested:
            self._steer(room - spent)
        return True

    def _orders(self, size: float, room: float) -> list[Order]:
        """A repetition must be large beside the longest excursion, and beside what it reports."""
        edges = len(self.known.edges)
        count = min((size / 1000) ** 0.4, size / (4 * self.longest + 10 * edges + 1), CHAINS)
        count = 2 ** int(np.log2(max(count, 1)))
        soft, each = int(size / count), CHAINS // count
        slack = soft + (0 if self.piloting else 2 * min(self.longest, soft))
        slack += 3 * each * (self.job.problem.time_limit or 0) * self.finishing
        hard = int(min(room / count, soft + slack))
        thrifty = self.finishing and bool(self.known.model and self.known.model.ordinary)
        manner = self.finishing, thrifty, self.coarsening.stage is Stage.REFINED
        settled = self.age > _SETTLED * max(edges, 1000) and not (self.whole or self.piloting)
        return [
            Order(
                self.job,
                (self.seed, len(self.rounds), index),
                each,
                self.chains and picked(self.chains, range(index * each, (index + 1) * each)),
                self.known.cells.observations,
                (self.nested or self.whole) and len(self.known.cells) < _MOST_CELLS,
                Rules(self.nodes, self.job.measure, learning, soft, hard, *manner),
                edges * learning,
                None if index else self.audit,
            )
            for index in range(count)
            for learning in [self.whole or (self.nested and not (settled and index % 8))]
        ]

    def _record(self, reports: list[Report]) -> None:
        self.chains = joined([report.chains for report in reports])
        self.chain_nodes = np.concatenate([report.chain_nodes for report in reports])
        self.audit = reports[0].audit
        self.longest = max(report.longest for report in reports)
        edges = np.concatenate([report.edges for report in reports])
        nodes = np.concatenate([report.stranded_nodes for report in reports])
        weights = np.concatenate([report.stranded_weights for report in reports])
        self.rounds.append(
            Round(
                began=self.steps,
                steps=sum(report.steps for report in reports),
                totals=np.concatenate([report.totals for report in reports]),
                pilot=self.piloting,
                lost_weight=float(weights.sum()),
                lost_value=float(weights @ abs(self.nodes["value"].take(nodes, mode="clip"))),
                times=np.bincount(edges["source"], edges["time"]) if self.whole else None,
            )
        )
        self.steps += self.rounds[-1].steps

    def _coarsen(self, novelty: float, room: float) -> bool:
        """If other cells would serve better, start to learn again on those."""

        def sample(steps: int) -> Paths | None:
            engine = self.job.new_engine((self.seed, self.steps, CHAINS))
            engine.cells.limit = 0
            paths = plain_paths(engine, self.chains or {}, min(steps, max(room / 10, SHORT_PATHS)))
            self.steps += engine.steps
            return paths

        if room < 4 * SHORT_PATHS:  # it may take three samples
            return False
        cell = self.coarsening.next(self.known, novelty, self.age, room > self.steps, sample)
        if cell is None:
            return False
        self.job, self.began, self.trapped_at = self.job.with_cell(cell), self.steps, 0
        self.coarsening.found_at = np.inf
        self.known = Knowledge(Cells(self.job.cell))
        self.nodes = guide.plain_guide()
        self.searching = self.piloting = self.nested
        self.chains, self.chain_nodes[:], self.longest = None, 0, 0
        self.rounds = [replace(past, pilot=True, times=None) for past in self.rounds]
        return True

    def _steer(self, room: float) -> None:
        known, age = self.known, self.age
        model = known.refit(age, self.job.problem.time_limit is not None)
        if self.searching and (model.rarity or self.whole):
            looking = known.deepening(age) and not self.bounded
            self.searching = looking and age < min(room / 2, 1e6)
            self.hurried = looking and not self.searching
            self.coarsening.found_at = np.inf if self.searching else age
        if known.surprised == age and not self.whole:
            self._discard()
        unsettled = self.searching or age < 2 * known.surprised
        self.piloting = unsettled and not (model.ordinary or self.whole)
        if self.searching:
            effort = guide.search(model)
        elif self.whole:
            effort = guide.even(model)
        else:
            effort = guide.focused(model, self.bounded, settled=not self.piloting)
        self.nodes = guide.guide(model, effort)
        self._enter_trap(model)

    def _enter_trap(self, model: Model) -> None:
        """If there is just one trap, then the long run is spent in it, however late that starts."""
        self.trapped_at = (self.trapped_at or self.steps) if self.traps else 0
        if self.traps != 1 or self.trapped or self.steps < 4 * self.trapped_at:
            return
        states = {node: picked(self.chains or {}, [at]) for at, node in enumerate(self.chain_nodes)}
        for node, state in (states | self.known.stranded).items():
            if model.traps[node] >= 0:
                self.chains = picked(state, [0] * CHAINS)
                self.chain_nodes[:] = node
                self._discard()
                return

    def _discard(self) -> None:
        self.rounds = [replace(past, pilot=True) for past in self.rounds]
