"""The loop of every run. It can be stopped, or killed, and go on to the same result."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from fvac.copying.audit import Audit
from fvac.copying.check import Check
from fvac.runs.budget import Budget, Clock
from fvac.runs.checkpoints import load_checkpoint, save_checkpoint
from fvac.runs.interrupts import patient_interrupt

Row: TypeAlias = dict[str, Any]  # of a history; a callback may add any column

_LEAST_GAP = 1.0  # seconds between checkpoints
_GAP_PER_COST = 50  # so that they take about 2% of the time


class Run(ABC):
    """A training or an estimate while it goes. Between iterations, its state is plain data."""

    def __init__(self, check: Check) -> None:
        self.check = check
        self.history: list[Row] = []
        self.clock = Clock()
        self.finished_under: Budget | None = None

    @property
    @abstractmethod
    def steps(self) -> int: ...

    @property
    @abstractmethod
    def audit(self) -> Audit | None: ...

    @abstractmethod
    def iterate(self, budget: Budget) -> Row | None:
        """Go a little further within the budget, and give the history's row; None at the end."""

    @abstractmethod
    def publish(self, folder: Path, *, finished: bool) -> None:
        """Write the files that users read."""

    def advance(self, budget: Budget) -> bool:
        """One iteration, timed and recorded. False if the run has finished."""
        if budget == self.finished_under:
            return False
        steps, began = self.steps, time.perf_counter()
        row = self.iterate(spendable(budget, self.audit))
        if row is None:
            self.finished_under = budget
            return False
        self.clock.add(self.steps - steps, time.perf_counter() - began)
        self.history.append(row)
        return True


AnyRun = TypeVar("AnyRun", bound=Run)


def spendable(budget: Budget, audit: Audit | None) -> Budget:
    """The budget, less what the audit may yet replay."""
    if audit is None or budget.steps is None:
        return budget
    return budget.less(audit.reserve(budget.steps))


def carry_out(
    begin: Callable[[], AnyRun],
    budget: Budget,
    *,
    observe: Callable[[AnyRun], None],
    folder: Path | None,
    references: Sequence[object],
) -> AnyRun:
    """Finish the folder's saved run, or else a new one. `observe` sees it after each iteration.

    `references` are the user's objects, which a checkpoint names by their place, and leaves out.
    """
    saved = None if folder is None else load_checkpoint(folder, references)
    run: AnyRun = saved or begin()
    due = time.perf_counter() + _LEAST_GAP
    with patient_interrupt(enabled=folder is not None) as interrupted:
        while run.advance(budget):
            observe(run)
            now = time.perf_counter()
            stopping = interrupted.is_set()
            if folder is not None and (now >= due or stopping):
                _save(run, folder, references, finished=False)
                cost = time.perf_counter() - now
                due = now + cost + max(_LEAST_GAP, _GAP_PER_COST * cost)
            if stopping:
                raise KeyboardInterrupt
        if folder is not None:
            _save(run, folder, references, finished=True)
    return run


def _save(run: Run, folder: Path, references: Sequence[object], *, finished: bool) -> None:
    save_checkpoint(folder, run, references)
    run.publish(folder, finished=finished)
