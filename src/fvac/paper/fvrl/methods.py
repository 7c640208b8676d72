"""FVRL (Mastropietro, Majewski, Ayesta and Jonckheere, 2022): a policy gradient in thresholds.

It takes each class's gradient, in turn, half a count above and below its threshold. A threshold
moves by one when such a gradient is significant. A step in proportion to the gradient would stall,
since the probability of the threshold spans many orders of magnitude.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fvac.errors import FvacError, require_count
from fvac.learning.task import Learner, Task, read_settings
from fvac.models.job_classes import JobClasses
from fvac.paper.fvrl.admitting import AdmittingPopulation, BudgetSpentError
from fvac.paper.fvrl.gradient import MAX_BATCH, GradientSampler
from fvac.policies.thresholds import ThresholdPolicy
from fvac.runs.loop import Row

_FIRST_BATCH = 128
_SIGNIFICANT = 3.0  # standard errors
_PATIENCE = 5  # the estimates of one gradient after which its sign alone decides
_MOST_ESTIMATES = 12  # of one gradient, without a budget


@dataclass(frozen=True)
class Settings:
    start: int | Sequence[int] = 1  # the first threshold: one for all classes, or one for each
    classes: JobClasses | None = None  # by default, those that the problem declares


class Neighbour(NamedTuple):
    """The thresholds that differ from the present ones by one, in one class."""

    job_class: int
    side: int  # 1 or -1


@dataclass
class Evidence:
    """All estimates of one gradient so far, pooled."""

    estimates: int = 0
    rate: float = 0.0  # the sum of the estimates of p
    pairs: int = 0
    total: float = 0.0  # of their action gaps
    squares: float = 0.0

    def add(self, rate: float, gaps: np.ndarray) -> None:
        self.estimates += 1
        self.rate += rate
        self.pairs += len(gaps)
        self.total += float(gaps.sum())
        self.squares += float(np.square(gaps).sum())

    @property
    def gradient(self) -> float:
        return self.rate / self.estimates * self.total / max(self.pairs, 1)

    @property
    def z_score(self) -> float:
        """The mean gap, in the standard errors that it would have if it were truly 0."""
        return self.total / math.sqrt(self.squares) if self.squares else 0.0

    @property
    def flat(self) -> bool:
        """The level was reached, and admitting there never made any difference."""
        return self.pairs > 0 and not self.squares


class FlemingViotThresholds(Learner):
    particles = True

    def __init__(self, task: Task, **settings: object) -> None:
        chosen = read_settings(Settings, settings)
        self.task = task
        self.classes = _classes(task, chosen.classes)
        self.population = AdmittingPopulation(task, self.classes)
        self.sampler: GradientSampler | None = None  # making it takes steps
        self.thresholds = _start(chosen.start, len(self.classes.positions))
        self.evidence: dict[tuple[float, ...], Evidence] = {}  # by θ
        self.neighbours = deque(
            Neighbour(job_class, side)
            for job_class in range(len(self.thresholds))
            for side in (1, -1)
        )
        self.batches = dict.fromkeys(self.neighbours, _FIRST_BATCH)
        self.unmet = 0

    def iterate(self) -> Row | None:
        if self.task.budget.is_open and all(map(self._is_settled, self.neighbours)):
            return None
        while not self._exists(self.neighbours[0]):
            self.neighbours.rotate(-1)
        job_class, side = neighbour = self.neighbours[0]
        try:
            evidence = self._estimate_gradient(neighbour)
        except BudgetSpentError:
            return None
        significant = _SIGNIFICANT if evidence.estimates < _PATIENCE else 0
        if side * evidence.z_score > significant:
            self.thresholds[job_class] += side
        else:
            self.batches[neighbour] = min(2 * self.batches[neighbour], MAX_BATCH)
            self.neighbours.rotate(-1)
        return {
            "class": job_class,
            "theta": float(self.population.theta[job_class]),
            "gradient": evidence.gradient,
            "cells": len(self.task.engine.cells),
            **{f"threshold_{number}": count for number, count in enumerate(self.thresholds)},
        }

    def policy(self) -> ThresholdPolicy:
        problem = self.task.engine.problem
        policy = ThresholdPolicy(self.thresholds, self.classes, problem.actions, problem.allowed)
        return self.task.fitted(policy)

    def notes(self) -> list[str]:
        notes = [
            f"The run could not tell whether class {job_class} does better with a threshold of "
            f"{self.thresholds[job_class]} or of {self.thresholds[job_class] + side}."
            for job_class, side in sorted(self.neighbours)
            if not self._is_no_better(Neighbour(job_class, side))
        ]
        if self.unmet:
            notes.append(f"{self.unmet:,} pairs of runs never met, which biases the gradients.")
        return notes

    def _estimate_gradient(self, neighbour: Neighbour) -> Evidence:
        """Half the steps go to the probability of the level, and half to the action gap there."""
        self.sampler = self.sampler or GradientSampler(self.population)
        engine, job_class = self.task.engine, neighbour.job_class
        self.population.theta[:] = theta = self._halfway_to(neighbour)
        level, batch = math.ceil(theta[job_class]), self.batches[neighbour]
        began = engine.steps
        visits = self.sampler.visit_level(job_class, level, batch, particles=self.particles)
        gaps, unmet = self.sampler.action_gaps(visits, job_class, engine.steps - began)
        self.unmet += unmet
        evidence = self.evidence.setdefault(theta, Evidence())
        evidence.add(visits.rate, gaps)
        return evidence

    def _halfway_to(self, neighbour: Neighbour) -> tuple[float, ...]:
        """A threshold K is θ = K − 1."""
        theta = [threshold - 1.0 for threshold in self.thresholds]
        theta[neighbour.job_class] += neighbour.side / 2
        return tuple(theta)

    def _exists(self, neighbour: Neighbour) -> bool:
        return self.thresholds[neighbour.job_class] + neighbour.side >= 0

    def _evidence_on(self, neighbour: Neighbour) -> Evidence:
        return self.evidence.get(self._halfway_to(neighbour), Evidence())

    def _is_no_better(self, neighbour: Neighbour) -> bool:
        evidence = self._evidence_on(neighbour)
        is_worse = neighbour.side * evidence.z_score < -_SIGNIFICANT
        return is_worse or evidence.flat or not self._exists(neighbour)

    def _is_settled(self, neighbour: Neighbour) -> bool:
        confirmed = self._is_no_better(neighbour) and self.batches[neighbour] == MAX_BATCH
        exhausted = self._evidence_on(neighbour).estimates >= _MOST_ESTIMATES
        return confirmed or exhausted or not self._exists(neighbour)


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
    if not task.objective.is_average:
        raise FvacError(f"fvrl has the average objective only, not {task.objective.name!r}.")
    if task.engine.cells.partition or problem.real_valued or not problem.fully_observed:
        raise FvacError(
            "fvrl must see when two runs are in the same state, so it needs a discrete state, "
            "with no observe= and no cell=."
        )
    return classes


def _start(start: int | Sequence[int], classes: int) -> list[int]:
    given = np.array(start, object)
    thresholds = given.tolist() if given.ndim else [given.item()] * classes
    if len(thresholds) != classes:
        raise FvacError(f"start must be one threshold, or one for each of {classes} classes.")
    for count in thresholds:
        require_count("start", count, 0)
    return list(map(int, thresholds))
