"""What a run has learned about the cells, from all its repetitions so far."""

from dataclasses import dataclass, field

import numpy as np

from fvac.empirical.counts import ENTRY, merged
from fvac.engine.engine import SavedSlot
from fvac.estimation.ensemble.excursions import Excursions
from fvac.estimation.ensemble.importance import NodeChain, fit
from fvac.estimation.ensemble.repetition import Report, renumbered
from fvac.estimation.nodes import FIRST_CELL
from fvac.observations import Observation
from fvac.partitions.cells import Cells

_SURPRISE = 1.6  # a growth of the difficulty that shows the chain to have missed something
_DEEP_ENOUGH = 1e-30  # how far the pilot looks for larger rewards than those it has seen
_EXAMPLES = 128
_WELL_SEEN, _PAUSE = 30, 50_000  # in steps


@dataclass
class Survey:
    cells: Cells
    transitions: np.ndarray = field(default_factory=lambda: np.zeros(0, ENTRY))
    truncated: dict[int, SavedSlot] = field(default_factory=dict)  # particles cut off, by node
    examples: list[tuple[Observation, float]] = field(default_factory=list)  # that added most
    chain: NodeChain | None = None
    draws: int = 0  # the most in a step
    fitted: int = 0  # the run's steps when the chain was fitted,
    surprised: int = 0  # and when it last found much that it had missed
    rarest: float = 1.0  # the least long-run share of a cell, when it last fell tenfold,
    deepened: int = 0  # and the run's steps by then

    @property
    def size(self) -> int:
        """The number of nodes."""
        return FIRST_CELL + len(self.cells)

    def deepening(self, steps: int) -> bool:
        """Whether rarer cells are still to be expected. A search that has got far may pause."""
        if self.chain is None or self.rarest < _DEEP_ENOUGH:
            return False
        if self.chain.visits[FIRST_CELL:].min(initial=np.inf) >= _WELL_SEEN:
            return False
        pause = _PAUSE if self.rarest < 1e-6 else 0
        return steps < 1.6 * self.deepened + pause

    def add(self, reports: list[Report]) -> list[Excursions]:
        """Take in a round's reports, and give their excursions with this run's node numbers."""
        known, results = np.arange(self.size), []
        for report in reports:
            found = np.array(list(map(self.cells.number, report.found)), int)
            excursions = renumbered(report.excursions, np.append(known, FIRST_CELL + found))
            self.examples = [*self.examples, *excursions.examples][-_EXAMPLES:]
            if report.truncated:
                self.truncated[int(excursions.truncated_nodes[0])] = report.truncated[0]
            self.draws = max(self.draws, excursions.draws)
            results.append(excursions)
        parts = [self.transitions, *(excursions.transitions for excursions in results)]
        self.transitions = merged(parts).used
        return results

    def refit(self, steps: int, *, timed: bool) -> NodeChain:
        last = self.chain
        if last and len(last.shares) == self.size and steps < 1.1 * self.fitted:
            return last
        self.chain = chain = fit(
            self.transitions, self.size, work=steps / 2, last=last, timed=timed
        )
        self.fitted = steps
        harder = last is None or chain.difficulty > _SURPRISE * last.difficulty
        if not chain.rarity or (harder and not chain.nothing_is_rare):
            self.surprised = steps
        rarest = float(chain.shares[chain.visits > 0].min())
        if rarest < self.rarest / 10:
            self.rarest, self.deepened = rarest, steps
        return chain
