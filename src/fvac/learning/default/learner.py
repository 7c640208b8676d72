"""The default method's loop: particles, then the critic and the actor, then the next needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fvac.learning.contract import Learner, Task, read_settings
from fvac.learning.default import effort, stopping
from fvac.learning.default.actor import improve, shortfalls
from fvac.learning.default.critic import td_errors
from fvac.learning.default.model import Empirical, empirical_model
from fvac.learning.default.agreement import DIRECTIONS, share_between_actions
from fvac.learning.default.likeness import positions, share_between_cells
from fvac.learning.default.tune import T
from fvac.learning.neural import learner_for
from fvac.particles.engine import grown
from fvac.particles.growing import GrowingSet
from fvac.policies.table import TablePolicy

LARGEST_BATCH, LARGEST_PYTHON_BATCH = 2_000_000, 40_000


def default_learner(task: Task, **settings: Any) -> Learner:
    return learner_for(task, settings) or TabularLearner(task, **settings)


@dataclass(frozen=True)
class Settings:
    """There is nothing to tune."""


class TabularLearner:
    def __init__(self, task: Task, **settings: Any) -> None:
        read_settings(Settings, settings)
        self.task = task
        discount = task.discount if task.objective == "discounted" else 1.0
        self.particles = GrowingSet(task.engine, discount)
        self.agreement = np.full(DIRECTIONS, 0.5)
        self.actions, self.values = np.zeros(0, np.int64), np.zeros(0)
        self.advantages = nothing = np.zeros((0, task.engine.actions))
        self.priorities = effort.Priorities(nothing, nothing, 0.0)
        self.places = np.zeros(0, np.uint64)
        self.watch = stopping.Watch()

    def iterate(self) -> dict[str, Any] | None:
        steps, started = self._batch(), self.particles.particles
        if steps <= 0:
            return None
        before = self.particles.visits.sum(axis=1)
        self._sample(steps)
        absorbed = np.count_nonzero(self.particles.visits[: len(before)].sum(axis=1) == before)
        return {
            "cells": self.particles.cells,
            "absorbed": int(absorbed),
            "particles": self.particles.particles - started,
            **self._learn(),
        }

    def _batch(self) -> int:
        """A tenth of the steps so far, so that learning from them all stays cheap."""
        engine, budget = self.task.engine, self.task.steps
        if budget is None:
            if self.watch.settled() or self.particles.cells > stopping.MOST_CELLS:
                return 0
            budget = stopping.MOST_STEPS if engine.compiled else stopping.MOST_PYTHON_STEPS
        largest = LARGEST_BATCH if engine.compiled else LARGEST_PYTHON_BATCH
        calm = engine.steps - max(self.watch.last_discovery, self.watch.last_doubt)
        backlog = min(self.watch.untried, engine.steps // 4)
        wanted = max(int(T["grow"] * engine.steps), calm // 2, backlog, T["minb"])
        return min(wanted, max(largest, self.particles.visits.size), budget - engine.steps)

    def _sample(self, steps: int) -> None:
        particles, rng = self.particles, self.task.engine.rng
        resets = effort.resets_due(particles, steps)
        if not particles.experience.starts.any():
            steps, resets = steps - particles.run(1, self.advantages.astype(int), 1), 0
        share = effort.discovery_share(particles, self.priorities.uncertainty, steps)
        discovery = int(share * (steps - resets) + rng.random())
        steps -= self._discover(discovery, int(max(2, discovery / T["sub"], steps / 8)))
        self._refine(steps, resets)

    def _discover(self, steps: int, portion: int) -> int:
        """Try what is untried, and repeat what is promising, a portion at a time."""
        particles, rng, left = self.particles, self.task.engine.rng, steps
        while left:
            visits = np.maximum(particles.visits, 1) - 0.5
            needs = effort.allot(
                effort.promise(particles), visits, min(portion, left), rng.random()
            )
            taken = particles.run(left, needs, exploring=True)
            if not taken:
                break
            left -= taken
        return steps - left

    def _refine(self, steps: int, resets: int) -> None:
        particles, rng = self.particles, self.task.engine.rng
        influence, cover, _ = self.priorities
        visits, available = particles.visits[: len(cover)], particles.available[: len(cover)]
        even = int(T["cover"] * (steps - resets) + rng.random())
        needs = effort.allot(influence * available, visits, steps - resets - even, rng.random())
        needs += effort.allot(cover * available, visits + needs, even, rng.random())
        particles.run(steps, needs, resets if available.any() else steps)

    def _learn(self) -> dict[str, float]:
        particles, task = self.particles, self.task
        model = self._model()
        self.actions = grown(self.actions, particles.cells - len(self.actions))
        critique = improve(model, self.actions)
        errors = td_errors(model, self.actions, critique)
        error, gaps = shortfalls(model, self.actions, errors)
        self.values, self.advantages = critique.values, errors.advantages
        self.priorities = effort.priorities(model, critique, errors, gaps)
        error[np.arange(len(error)), self.actions] = 0
        regret = stopping.expected_regret(critique, error * (model.visits > 0), gaps)
        doubts = (
            self.priorities.uncertainty > 0
            and regret > stopping.REGRET
            or self.priorities.uncertainty > stopping.UNCERTAINTY
        )
        rewarded = bool(model.branches["reward"].any() or model.branches["reward_noise"].any())
        self.watch.observe(task.engine.steps, particles.available, model.visits, rewarded, doubts)
        return {"estimate": critique.gain, "regret": regret, "u": self.priorities.uncertainty}

    def _model(self) -> Empirical:
        """The frequencies so far, sharpened where other cells or actions behave alike."""
        particles, keys = self.particles, self.task.engine.cells.keys
        model = empirical_model(
            particles.experience, len(keys), self.task.objective, self._horizon()
        )
        if len(model.branches) > np.count_nonzero(model.visits):
            self.places = np.append(self.places, positions(keys, len(self.places)))
            trials = share_between_cells(model, self.places) if T["cells"] else model.visits
            if T["acts"]:
                self.agreement = share_between_actions(model, trials, self.agreement)
        return model

    def _horizon(self) -> float:
        """The mean steps before the critic lets an episode lapse, so that every policy ends."""
        steps, limit = self.task.engine.steps, self.task.engine.problem.time_limit
        if self.task.objective == "average":
            return min(max(T["hc"] * steps ** T["hp"], 1e3), 1e10)
        return T["lim"] * limit if limit else float(max(steps, 10)) ** 3

    def policy(self) -> TablePolicy:
        engine, tried = self.task.engine, self.particles.visits > 0
        scores = np.where(tried, np.minimum(self.advantages, 0), -np.inf)
        scores[np.arange(len(scores)), self.actions] = 1
        known = np.flatnonzero(tried.any(axis=1))
        keys = [engine.cells.keys[cell] for cell in known.tolist()]
        return TablePolicy(keys, scores[known], engine.cells.cell, engine.problem.allowed)

    def notes(self) -> list[str]:
        return self.watch.notes()

    def details(self) -> dict[str, Any]:
        return {
            "cells": self.task.engine.cells.keys[: len(self.values)],
            "visits": self.particles.visits.sum(axis=1).tolist(),
            "values": self.values.tolist(),
        }
