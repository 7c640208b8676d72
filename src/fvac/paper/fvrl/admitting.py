"""Particles under a randomised threshold policy, within the task's budget."""

import numpy as np

from fvac.arrays import Indices
from fvac.errors import FvacError
from fvac.learning.task import Task
from fvac.models.job_classes import JobClasses
from fvac.particles.population import Population


class BudgetSpentError(Exception):
    """The next batch of steps does not fit in the budget."""


class AdmittingPopulation(Population):
    """A job that finds x of its class is admitted with probability clip(θ + 1 − x, 0, 1)."""

    def __init__(self, task: Task, classes: JobClasses) -> None:
        super().__init__(task.engine)
        self.task = task
        self.classes = classes
        self.theta = np.zeros(len(classes.positions))
        self._jobs = np.zeros((0, len(self.theta)), np.int64)  # by cell

    def jobs(self, slots: np.ndarray) -> np.ndarray:
        """Those of each class in each slot."""
        if new := self.engine.cells.observations[len(self._jobs) :]:
            self._jobs = np.vstack([self._jobs, self.classes.counts(new)])
        return self._jobs.take(self.engine.records["cell"][slots], axis=0)

    def admitted(self, slots: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        """Which classes each slot admits next, given one uniform for each slot."""
        return uniforms[:, None] < self.theta + 1 - self.jobs(slots)

    def actions(self, slots: np.ndarray, admitted: np.ndarray | None = None) -> np.ndarray:
        """By default, the policy's. Where an action is not allowed, the first that is."""
        if admitted is None:
            admitted = self.admitted(slots, self.engine.rng.random(len(slots)))
        actions = self.classes.action(admitted)
        if self.engine.problem.allowed is None:
            return actions
        allowed = self.engine.allowed(slots)
        return np.where(allowed[np.arange(len(slots)), actions], actions, allowed.argmax(axis=1))

    def reset(self, slots: np.ndarray) -> np.ndarray:
        self._require_budget(len(slots))
        return super().reset(slots)

    def advance(self, slots: np.ndarray, actions: Indices) -> np.ndarray:
        self._require_budget(len(slots))
        records = super().advance(slots, actions)
        if records["terminated"].any():
            raise FvacError("fvrl needs a problem that never ends, but an episode ended.")
        return records

    def _require_budget(self, steps: int) -> None:
        if steps > self.task.steps_left():
            raise BudgetSpentError
