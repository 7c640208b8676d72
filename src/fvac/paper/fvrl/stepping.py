"""Slots stepped under a randomised threshold policy, within the task's budget."""

import numpy as np

from fvac.errors import FvacError
from fvac.learning.contract import Task
from fvac.models.job_classes import JobClasses
from fvac.models.problem import RESET


class BudgetSpentError(Exception):
    """The next batch of steps does not fit in the budget."""


class Stepper:
    """A job that finds x of its class is admitted with probability clip(θ + 1 − x, 0, 1)."""

    def __init__(self, task: Task, classes: JobClasses) -> None:
        self.task, self.engine, self.classes = task, task.engine, classes
        self.theta = np.zeros(len(classes.positions))
        self._counts = np.zeros((0, len(self.theta)), np.int64)  # by cell

    def counts(self, slots: np.ndarray) -> np.ndarray:
        """The jobs of each class in each slot."""
        if new := self.engine.cells.observations[len(self._counts) :]:
            self._counts = np.vstack([self._counts, self.classes.counts(new)])
        return self._counts.take(self.engine.slots["cell"][slots], axis=0)

    def admitted(self, slots: np.ndarray, uniforms: np.ndarray | None = None) -> np.ndarray:
        """Which classes each slot admits next, given one uniform for each slot."""
        uniforms = self.engine.rng.random(len(slots)) if uniforms is None else uniforms
        return uniforms[:, None] < self.theta + 1 - self.counts(slots)

    def reset(self, slots: np.ndarray) -> None:
        self._pay(len(slots))
        self.engine.advance(slots, RESET)

    def advance(self, slots: np.ndarray, admitted: np.ndarray) -> np.ndarray:
        """Step the slots and give their records. Where an action is not allowed, the first is."""
        self._pay(len(slots))
        actions = self.classes.action(admitted)
        if self.engine.problem.allowed is not None:
            allowed = self.engine.choices[slots] > 0
            actions = np.where(allowed[np.arange(len(slots)), actions], actions, allowed.argmax(1))
        records = self.engine.advance(slots, actions)
        if records["terminated"].any():
            raise FvacError("fvrl needs a problem that never ends, but an episode ended.")
        return records

    def _pay(self, steps: int) -> None:
        if self.task.steps is not None and self.engine.steps + steps > self.task.steps:
            raise BudgetSpentError
