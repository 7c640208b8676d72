"""Climb the gradient in the thresholds, one count at a time."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fvac.errors import FvacError, require_count
from fvac.learning.contract import Task, read_settings
from fvac.models.job_classes import JobClasses
from fvac.paper.fvrl.gradient import CHAINS, MAX_BATCH, action_differences, visit_level
from fvac.paper.fvrl.stepping import BudgetSpentError, Stepper
from fvac.policies.thresholds import ThresholdPolicy

_FIRST_BATCH = 128
_SIGNIFICANT = 3.0  # standard errors
_PATIENCE = 5  # the estimates of one gradient after which its sign alone decides
_OPEN_VISITS = 12  # without a budget, the most estimates of one gradient


@dataclass(frozen=True)
class Settings:
    start: Any = 1  # the first threshold: one for all classes, or one for each
    classes: JobClasses | None = None  # by default, those that the problem declares


@dataclass
class Evidence:
    """All estimates of one gradient so far, pooled."""

    estimates: int = 0
    rate: float = 0.0  # the sum of the estimates of p
    pairs: int = 0
    total: float = 0.0
    squares: float = 0.0

    def add(self, rate: float, differences: np.ndarray) -> None:
        self.estimates, self.rate = self.estimates + 1, self.rate + rate
        self.pairs += len(differences)
        self.total += float(differences.sum())
        self.squares += float(np.square(differences).sum())

    @property
    def gradient(self) -> float:
        return self.rate / self.estimates * self.total / max(self.pairs, 1)

    @property
    def score(self) -> float:
        """The mean difference, in the standard errors that it would have if it were truly 0."""
        return self.total / math.sqrt(self.squares) if self.squares else 0.0

    @property
    def flat(self) -> bool:
        """The level was reached, and admitting there never made any difference."""
        return self.pairs > 0 and not self.squares


class FlemingViotThresholds:
    """FVRL. It takes each class's gradient, in turn, half a count above and below its threshold.

    A threshold moves by one when such a gradient is significant. A step in proportion to the
    gradient would stall, since p spans many orders of magnitude.
    """

    particles = True

    def __init__(self, task: Task, **settings: Any) -> None:
        chosen = read_settings(Settings, settings)
        self.task, self.classes = task, _classes(task, chosen.classes)
        self.stepper = Stepper(task, self.classes)
        self.thresholds = _start(chosen.start, len(self.classes.positions))
        self.evidence: dict[tuple[float, ...], Evidence] = {}  # by θ
        self.probes = [(own, side) for own in range(len(self.thresholds)) for side in (1, -1)]
        self.sizes = dict.fromkeys(self.probes, _FIRST_BATCH)
        self.started, self.unmet = False, 0

    def iterate(self) -> dict[str, Any] | None:
        if self.task.steps is None and all(map(self._settled, self.probes)):
            return None
        while self.thresholds[self.probes[0][0]] + self.probes[0][1] < 0:
            self.probes.append(self.probes.pop(0))
        own, side = probe = self.probes[0]
        try:
            evidence = self._estimate(own, side)
        except BudgetSpentError:
            return None
        if side * evidence.score > (_SIGNIFICANT if evidence.estimates < _PATIENCE else 0):
            self.thresholds[own] += side
        else:
            self.sizes[probe] = min(2 * self.sizes[probe], MAX_BATCH)
            self.probes.append(self.probes.pop(0))
        return {
            "class": own,
            "theta": float(self.stepper.theta[own]),
            "gradient": evidence.gradient,
            "cells": len(self.task.engine.cells),
            **{f"threshold_{own}": count for own, count in enumerate(self.thresholds)},
        }

    def policy(self) -> ThresholdPolicy:
        problem = self.task.engine.problem
        return ThresholdPolicy(self.thresholds, self.classes, problem.actions, problem.allowed)

    def notes(self) -> list[str]:
        notes = [
            f"The run could not tell whether class {own} does better with a threshold of "
            f"{self.thresholds[own]} or of {self.thresholds[own] + side}."
            for own, side in sorted(self.probes)
            if not self._decided((own, side))
        ]
        if self.unmet:
            notes.append(f"{self.unmet:,} pairs of runs never met, which biases the gradients.")
        return notes

    def _estimate(self, own: int, side: int) -> Evidence:
        if not self.started:
            self.task.engine.reserve(len(CHAINS))
            self.stepper.reset(CHAINS)
            self.started = True
        self.stepper.theta[:] = theta = self._theta(own, side)
        level, size = math.ceil(theta[own]), self.sizes[own, side]
        engine, began = self.task.engine, self.task.engine.steps
        visits = visit_level(self.stepper, own, level, size, self.particles)
        differences, unmet = action_differences(self.stepper, visits, own, engine.steps - began)
        self.unmet += unmet
        evidence = self.evidence.setdefault(theta, Evidence())
        evidence.add(visits.rate, differences)
        return evidence

    def _theta(self, own: int, side: int) -> tuple[float, ...]:
        """A threshold K is θ = K − 1. This is halfway to the class's next threshold on one side."""
        return tuple(count - 1 + side / 2 * (n == own) for n, count in enumerate(self.thresholds))

    def _decided(self, probe: tuple[int, int]) -> bool:
        """Whether the next threshold on this side is known to be no better."""
        own, side = probe
        evidence = self.evidence.get(self._theta(own, side), Evidence())
        worse = side * evidence.score < -_SIGNIFICANT
        return worse or evidence.flat or self.thresholds[own] + side < 0

    def _settled(self, probe: tuple[int, int]) -> bool:
        estimates = self.evidence.get(self._theta(*probe), Evidence()).estimates
        confirmed = self._decided(probe) and self.sizes[probe] == MAX_BATCH
        return confirmed or estimates >= _OPEN_VISITS or self.thresholds[probe[0]] + probe[1] < 0


class MonteCarloThresholds(FlemingViotThresholds):
    """The baseline: the same, with p and the level's states from the plain chains alone."""

    particles = False


def _classes(task: Task, given: JobClasses | None) -> JobClasses:
    problem = task.engine.problem
    classes = given or getattr(problem, "classes", None)
    if not isinstance(classes, JobClasses):
        raise FvacError(
            f"fvrl learns thresholds for admitting jobs, but {problem.name} declares no classes "
            "of job. Pass classes=fvac.JobClasses(...), or use the default method."
        )
    if not set(classes.actions) <= set(range(problem.actions)):
        raise FvacError(f"The classes' actions must be from 0 to {problem.actions - 1}.")
    if task.objective != "average":
        raise FvacError(f"fvrl has the average objective only, not {task.objective!r}.")
    if task.engine.cells.partition or problem.real_valued or not problem.fully_observed:
        raise FvacError(
            "fvrl must see when two runs are in the same state, so it needs a discrete state, "
            "with no observe= and no cell=."
        )
    return classes


def _start(start: Any, classes: int) -> list[int]:
    thresholds = list(start) if np.ndim(start) else [start] * classes
    if len(thresholds) != classes:
        raise FvacError(f"start must be one threshold, or one for each of {classes} classes.")
    for count in thresholds:
        require_count("start", count, 0)
    return list(map(int, thresholds))
