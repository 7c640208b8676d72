"""The estimator for states that cannot be listed: a weighted ensemble that steers itself.

With π the long-run share of a cell, h its importance and σ the deviation of its TD error, the
variance is least if the cell gets steps in proportion to π σ (Aristoff, 2018). All three come from
the transitions so far. Each round is steered by the rounds before it, and so stays unbiased.
"""

import math
from dataclasses import replace

import numpy as np

from fvac.engine.engine import SavedSlot
from fvac.estimation import caveats
from fvac.estimation.ensemble import targets
from fvac.estimation.ensemble.coarsening import SHORT_PATHS, Coarsening, Stage
from fvac.estimation.ensemble.cross_entropy import TRYING, fit_proposals, ladder_depth
from fvac.estimation.ensemble.excursions import Excursions, Rules
from fvac.estimation.ensemble.functionals import Features, Paths, plain_paths
from fvac.estimation.ensemble.importance import NodeChain
from fvac.estimation.ensemble.proposals import STEERED_DRAWS, Proposals
from fvac.estimation.ensemble.repetition import Order, Report, repeat
from fvac.estimation.ensemble.survey import Survey
from fvac.estimation.estimator import Allowance, ByCell, Estimator, Map
from fvac.estimation.job import Job
from fvac.estimation.levels import level_rows
from fvac.estimation.measurement import Diagnostics, Measurement
from fvac.estimation.nodes import FIRST_CELL, RESTART, UNLISTED, plain_nodes
from fvac.estimation.rounds import Round, measured, measurement_of, time_shares
from fvac.models.events import Threshold
from fvac.observations import numbers
from fvac.partitions.cells import Cells
from fvac.runs.loop import Row

CHAINS = 32
_FIRST_ROUND, _LARGEST_ROUND = 2000, 2**27
_PILOT_GROWTH, _GROWTH = 0.15, 0.3  # a round's steps, as a share of those before it
_MOST_CELLS = 200_000
_SETTLING = 3  # how many times longer the run must be than it was at the last surprise
_PILOTS_CHAINS = 0.2  # their least share of a pilot's steps
_SETTLED = 1000  # the steps for each transition after which one repetition in 8 is enough to count


class WeightedEnsemble(Estimator):
    steered = True

    def __init__(self, job: Job, seed: int) -> None:
        super().__init__(replace(job, steerable=self.steered), seed)
        self.rounds: list[Round] = []
        self.reserve = 0.0  # the steps that a round needs to finish its episodes
        self.search_cut_short = False  # by the budget
        self.drew_elsewhere = False
        self.depth = 1.0  # the rarest draw that has been tried
        stage = Stage.EXACT if job.partition is None else Stage.LAST
        event = job.quantity.event
        measure = event.measure if isinstance(event, Threshold) and self.bounded else None
        self.coarsening = Coarsening(stage, job.quantity.by_cell, self.bounded, measure)
        self._start_on_new_cells()

    def advance(self, allowance: Allowance, spread: Map = map) -> bool:
        room, wanted, _ = allowance
        if room < max(2 * CHAINS + self.reserve, self.longest, self.steps / 100):
            return False
        size = self._round_size(room, wanted)
        cells = len(self.survey.cells)
        reports = list(spread(repeat, self._orders(size, room)))
        self._record(reports, self.survey.add(reports))
        spent = self.rounds[-1].steps
        if self.job.quantity.is_per_episode:
            self._reserve_for_episodes(size, room)
        novelty = (len(self.survey.cells) - cells) / spent
        if not self._coarsen(novelty, room - spent) and self.steered:
            self._steer(room - spent)
        return True

    def measurement(self) -> Measurement:
        found, chain = measurement_of(self.rounds), self.survey.chain
        ruled_out = [caveats.tails_tried(self.depth)] if self.depth < 1 else []
        found = replace(found, ruled_out=ruled_out, not_ruled_out=self._not_ruled_out())
        if chain is not None and self.chains_are_in_closed_classes and chain.stays_at(found.ratio):
            return replace(found, diagnostics=Diagnostics())
        if chain is None or not found.scale:
            return found
        counted = measured(self.rounds)
        total = counted.totals["denominator"].sum()
        lost = sum(one.lost_value for one in counted.rounds) / total
        error = math.hypot(found.error, lost)
        settling = found.diagnostics.settling
        if not self.job.quantity.by_cell:
            settling = min(settling, self.age / (_SETTLING * self.survey.surprised or 1))
            settling *= not self.search_cut_short
        relaxations = found.diagnostics.relaxations
        renewed = self.job.quantity.is_per_episode and (self.chain_nodes == RESTART).all()
        if not renewed and found.error > 1e-3 * found.scale:
            relaxations = min(relaxations, total / (CHAINS * chain.relaxation_time or 1e-300))
        disagreement = max(abs(chain.gain - found.ratio) - found.scale, 0) / (error or 1)
        diagnostics = replace(
            found.diagnostics,
            bias=lost / found.scale,
            drift=max(found.diagnostics.drift, disagreement),
            relaxations=relaxations,
            settling=settling,
        )
        return replace(found, error=error, diagnostics=diagnostics)

    def _not_ruled_out(self) -> list[str]:
        chain = self.survey.chain
        if chain is None:
            return [caveats.unsteered_step(self.steps)]
        trials = float(chain.visits @ (self.nodes["target_weight"][: len(chain.visits)] == 1))
        limits = [caveats.thin_slice(trials), caveats.TOGETHER] if self.survey.draws else []
        if self.drew_elsewhere or not 0 < self.survey.draws <= STEERED_DRAWS:
            limits.append(caveats.unsteered_step(trials))
        if self.coarsening.has_clock:
            limits.append(caveats.LATER)
        return [*limits, caveats.UNMET]

    @property
    def cells(self) -> int:
        return len(self.survey.cells)

    def levels(self) -> list[Row]:
        chain, weights = self.survey.chain, self.nodes["target_weight"]
        if chain is None:
            return []
        listed = np.flatnonzero(weights[FIRST_CELL:]) + FIRST_CELL
        return level_rows(weights[listed], chain.shares[listed], chain.visits[listed])

    def distribution(self) -> tuple[ByCell, ByCell]:
        names = dict(enumerate(self.survey.cells.keys, FIRST_CELL)) | {UNLISTED: "other cells"}
        shares, errors = time_shares(self.rounds, self.survey.size)
        seen = [node for node in names if shares[node]]
        return (
            {names[node]: float(shares[node]) for node in seen},
            {names[node]: errors[node] for node in seen},
        )

    @property
    def age(self) -> int:
        """The steps on the present cells."""
        return self.steps - self.began

    @property
    def bounded(self) -> bool:
        """Whether it is known that no state yet unseen is worth more than those seen."""
        return self.job.quantity.is_of_event and not self.job.quantity.by_cell

    @property
    def chains_are_in_closed_classes(self) -> bool:
        chain = self.survey.chain
        return chain is not None and bool((chain.classes[self.chain_nodes] >= 0).all())

    def _start_on_new_cells(self) -> None:
        self.began = self.steps
        self.survey = Survey(Cells(self.job.partition))
        self.nodes = plain_nodes()
        self.proposals = Proposals.none()
        self.delegating = False
        self.chains: list[SavedSlot] = []
        self.chain_nodes = np.full(CHAINS, RESTART)
        self.longest = 0  # the most steps that followed from one step of the chains, last round
        self.searching = self.steered  # a pilot searches, and then lets the chain settle
        self.piloting = self.steered
        self.closed_at = 0  # the steps by the time that a closed class was first seen

    def _round_size(self, room: float, wanted: float) -> float:
        first = min(_FIRST_ROUND, (self.steps + room) / 10)
        growth = _PILOT_GROWTH if self.piloting else _GROWTH
        size = max(first, growth * self.age, CHAINS)
        needed = max(wanted, self.steps / 20, first)
        return min(size, needed, _LARGEST_ROUND, 0.6 * (room - self.reserve))

    def _repetitions(self, size: float) -> int:
        """A power of 2. Each must be large beside the longest excursion, and beside its report."""
        worth_sharing = (size / 1000) ** 0.4
        least_steps = 4 * self.longest + 10 * len(self.survey.transitions) + 1
        most = min(worth_sharing, size / least_steps, CHAINS)
        return 2 ** int(np.log2(max(most, 1)))

    def _rules(self, size: float, room: float, repetitions: int) -> Rules:
        quantity, chain = self.job.quantity, self.survey.chain
        soft_limit = int(size / repetitions)
        overtime = soft_limit
        if not self.piloting:
            overtime += 2 * min(self.longest, soft_limit)
        if quantity.is_per_episode:
            overtime += 3 * (CHAINS // repetitions) * (self.job.problem.time_limit or 0)
        nothing_is_rare = chain is not None and chain.nothing_is_rare
        return Rules(
            nodes=self.nodes,
            numerator=int(quantity.numerator),
            denominator=int(quantity.denominator),
            soft_limit=soft_limit,
            hard_limit=int(min(room / repetitions, soft_limit + overtime)),
            count_transitions=self.steered or quantity.by_cell,
            count_time=quantity.by_cell,
            finish_episodes=quantity.is_per_episode,  # which leaves no bias at their ends
            split_to_the_end=not (quantity.is_per_episode and nothing_is_rare),
            keep_examples=self.coarsening.stage is Stage.REFINED,
            proposals=self.proposals,
            delegating=self.delegating,
            chains_share=_PILOTS_CHAINS * self.piloting,
        )

    def _orders(self, size: float, room: float) -> list[Order]:
        repetitions = self._repetitions(size)
        rules, width = self._rules(size, room, repetitions), CHAINS // repetitions
        transitions = len(self.survey.transitions)
        settled = self.age > _SETTLED * max(transitions, 1000) and not self.piloting
        orders = []
        for index in range(repetitions):
            resting = settled and index % 8 > 0 and not rules.count_time
            order = Order(
                job=self.job,
                seed=(self.seed, len(self.rounds), index),
                rules=rules._replace(count_transitions=False) if resting else rules,
                width=width,
                chains=self.chains[index * width : (index + 1) * width],
                observations=self.survey.cells.observations,
                listing=rules.count_transitions and len(self.survey.cells) < _MOST_CELLS,
                transitions_expected=0 if resting else transitions,
                audit=self.audit if index == 0 else None,
            )
            orders.append(order)
        return orders

    def _record(self, reports: list[Report], results: list[Excursions]) -> None:
        self.chains = [chain for report in reports for chain in report.chains]
        self.chain_nodes = np.concatenate([result.chain_nodes for result in results])
        self.audit = reports[0].audit
        self.drew_elsewhere |= any(report.drew_elsewhere for report in reports)
        self.longest = max(result.longest for result in results)
        nodes = np.concatenate([result.truncated_nodes for result in results])
        weights = np.concatenate([result.truncated_weights for result in results])
        times = None
        if self.job.quantity.by_cell:
            entries = np.concatenate([result.times for result in results])
            times = np.bincount(entries["source"], entries["weight"] * entries["time"])
        self.rounds.append(
            Round(
                began=self.steps,
                steps=sum(report.steps for report in reports),
                totals=np.concatenate([result.totals for result in results]),
                pilot=self.piloting,
                lost_value=float(weights @ abs(self.nodes["importance"].take(nodes, mode="clip"))),
                times=times,
            )
        )
        self.steps += self.rounds[-1].steps
        self.episodes += sum(report.episodes for report in reports)

    def _reserve_for_episodes(self, size: float, room: float) -> None:
        spent = self.rounds[-1].steps
        self.reserve = max(0.8 * self.reserve, 1.2 * (spent - size))
        if room < 2 * spent and (self.chain_nodes != RESTART).any():  # cut short for good
            self.rounds[-1] = replace(self.rounds[-1], pilot=True)

    def _coarsen(self, novelty: float, room: float) -> bool:
        """If other cells would serve better, start to learn again on those."""

        def sample(steps: int, features: Features = numbers) -> Paths | None:
            engine = self.job.new_engine((self.seed, self.steps, CHAINS))
            engine.cells.limit = 0
            length = min(steps, max(room / 10, SHORT_PATHS))
            paths = plain_paths(engine, self.chains, length, features)
            self.steps += engine.steps
            return paths

        if room < 4 * SHORT_PATHS:  # it may take three samples
            return False
        spare = room > self.steps
        partition = self.coarsening.next(self.survey, novelty, self.age, sample, spare=spare)
        if partition is None:
            return False
        self.job = replace(self.job, partition=partition)
        self.coarsening.found_at = np.inf
        self.rounds = [replace(past, pilot=True, times=None) for past in self.rounds]
        self._start_on_new_cells()
        return True

    def _steer(self, room: float) -> None:
        survey, age, by_cell = self.survey, self.age, self.job.quantity.by_cell
        chain = survey.refit(age, timed=self.job.problem.time_limit is not None)
        if self.searching and (chain.rarity or by_cell):
            looking = survey.deepening(age) and not self.bounded
            self.searching = looking and age < min(room / 2, 1e6)
            self.search_cut_short = looking and not self.searching
            self.coarsening.found_at = np.inf if self.searching else age
        if survey.surprised == age and not by_cell:
            self._discard_rounds()
        unsettled = self.searching or age < 2 * survey.surprised
        self.piloting = unsettled and not (chain.nothing_is_rare or by_cell)
        if self.searching:
            effort = targets.searching(chain)
        elif by_cell:
            effort = targets.even(chain)
        else:
            effort = targets.focused(chain, bounded=self.bounded, settled=not self.piloting)
        self.nodes = targets.steering_nodes(chain, effort, self._round_size(room, math.inf))
        if survey.draws:
            self._steer_draws(chain, room)
        self._enter_closed_class(chain)

    def _steer_draws(self, chain: NodeChain, room: float) -> None:
        """The tails are tried in any case. If nothing is rare, the steps are then left plain."""
        trying = self.age < min(TRYING, room / 4)
        self.piloting |= trying
        self.delegating = self.piloting or chain.has_rare_draws
        self.proposals = Proposals.none()
        if chain.nothing_is_rare and not self.delegating:
            return
        depth = ladder_depth(self.age, chain.rarity, bounded=self.bounded)
        self.depth = min(self.depth, depth)
        self.proposals, self.nodes["proposal"] = fit_proposals(
            self.survey.transitions,
            chain,
            draws=self.survey.draws,
            depth=depth,
            piloting=self.piloting,
            target_weights=self.nodes["target_weight"],
        )

    def _enter_closed_class(self, chain: NodeChain) -> None:
        """If there is just one, then the long run is spent in it, however late that starts."""
        classes = len(chain.closed_classes)
        self.closed_at = (self.closed_at or self.steps) if classes else 0
        if classes != 1 or self.chains_are_in_closed_classes or self.steps < 4 * self.closed_at:
            return
        states = dict(zip(self.chain_nodes.tolist(), self.chains, strict=True))
        for node, state in (states | self.survey.truncated).items():
            if chain.classes[node] >= 0:
                self.chains = [state] * CHAINS
                self.chain_nodes[:] = node
                self._discard_rounds()
                return

    def _discard_rounds(self) -> None:
        self.rounds = [replace(past, pilot=True) for past in self.rounds]


class MonteCarlo(WeightedEnsemble):
    """The chains alone."""

    steered = False
