"""What a run has learned about the cells, from all its repetitions so far."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fvac.estimation.model import Model, fit
from fvac.estimation.repetition import Report, Saved
from fvac.particles.edges import EDGE, FIRST_CELL, merged
from fvac.partitions.cells import Cells

_SURPRISE = 1.6  # a growth of the difficulty that shows the model to have missed something
_DEEP_ENOUGH = 1e-30  # how far the pilot looks for larger rewards than those it has seen
_EXAMPLES = 128
_WELL_SEEN, _PAUSE = 30, 50_000  # in steps


@dataclass
class Knowledge:
    cells: Cells
    edges: np.ndarray = field(default_factory=lambda: np.zeros(0, EDGE))
    stranded: dict[int, Saved] = field(default_factory=dict)  # particles cut off, by node
    examples: list[tuple[Any, float]] = field(default_factory=list)  # the latest that paid most
    model: Model | None = None
    fitted: int = 0  # the run's steps when the model was made
    surprised: int = 0  # and when the model last found much that it had missed
    rarest: float = 1.0  # the least long-run share of a cell, when it last fell tenfold,
    deepened: int = 0  # and the run's steps by then

    @property
    def size(self) -> int:
        """The number of nodes."""
        return FIRST_CELL + len(self.cells)

    def deepening(self, steps: int) -> bool:
        """Whether rarer cells are still to be expected. A search that has got far may pause."""
        if self.model is None or self.rarest < _DEEP_ENOUGH:
            return False
        if self.model.visits[FIRST_CELL:].min(initial=np.inf) >= _WELL_SEEN:
            return False
        return steps < 1.6 * self.deepened + _PAUSE * (self.rarest < 1e-6)

    def add(self, reports: list[Report]) -> list[Report]:
        """Take in a round's reports, and give them back with this run's node numbers."""
        known = self.size
        reports = [self._renumbered(report, known) for report in reports]
        self.edges = merged(np.concatenate([self.edges, *(report.edges for report in reports)]))
        for report in reports:
            self.examples = [*self.examples, *report.examples][-_EXAMPLES:]
            if report.stranded is not None:
                self.stranded[int(report.stranded_nodes[0])] = report.stranded
        return reports

    def refit(self, steps: int, timed: bool) -> Model:
        if self.model and len(self.model.shares) == self.size and steps < 1.1 * self.fitted:
            return self.model
        self.fitted = steps
        last, model = self.model, fit(self.edges, self.size, steps / 2, self.model, timed)
        harder = last is None or model.difficulty > _SURPRISE * last.difficulty
        if not model.rarity or (harder and not model.ordinary):
            self.surprised = steps
        self.model = model
        rarest = float(model.shares[model.visits > 0].min())
        if rarest < self.rarest / 10:
            self.rarest, self.deepened = rarest, steps
        return model

    def _renumbered(self, report: Report, known: int) -> Report:
        found: list[Any] = [FIRST_CELL + self.cells.number(new) for new in report.found]
        nodes = np.r_[:known, np.array(found, int)]
        edges = report.edges.copy()
        edges["source"], edges["target"] = nodes[edges["source"]], nodes[edges["target"]]
        return report._replace(
            edges=edges,
            chain_nodes=nodes[report.chain_nodes],
            stranded_nodes=nodes[report.stranded_nodes],
        )
