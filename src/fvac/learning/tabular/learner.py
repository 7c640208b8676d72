"""The default method's loop: particles, the critic, the actor, and priorities for what follows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fvac.arrays import grown
from fvac.learning.contract import Learner, Task, read_settings
from fvac.learning.neural import learner_for
from fvac.learning.tabular.actor import improve, rivalry
from fvac.learning.tabular.agreement import DIRECTIONS, share_between_actions
from fvac.learning.tabular.critic import td_errors
from fvac.learning.tabular.effort import spend
from fvac.learning.tabular.likeness import positions, share_between_cells
from fvac.learning.tabular.model import Empirical, empirical_model, horizon
from fvac.learning.tabular.pace import Pace, expected_regret
from fvac.learning.tabular.priorities import Priorities, prioritise
from fvac.particles.growing import GrowingSet
from fvac.policies.table import TablePolicy


def default_learner(task: Task, **settings: Any) -> Learner:
    """A table of cells or, for observations that a table cannot hold, networks."""
    return learner_for(task, settings) or TabularLearner(task, **settings)


@dataclass(frozen=True)
class Settings:
    """There is nothing to tune."""


class TabularLearner:
    def __init__(self, task: Task, **settings: Any) -> None:
        read_settings(Settings, settings)
        self.task, self.pace = task, Pace()
        discounts = {"average": None, "episodic": 1.0, "discounted": task.discount}
        self.particles = GrowingSet(task.engine, discounts[task.objective])
        self.places, self.agreement = np.zeros(0, np.uint64), np.full(DIRECTIONS, 0.5)
        self.actions, self.values = np.zeros(0, np.int64), np.zeros(0)
        self.advantages = empty = np.zeros((0, task.engine.actions))
        self.priorities = Priorities(empty, empty, empty, 0.0)

    def iterate(self) -> dict[str, Any] | None:
        steps, particles = self.pace.batch(self.task), self.particles
        if steps <= 0:
            return None
        started, before = particles.started, particles.visits.sum(axis=1)
        self.sample(steps)
        rested = particles.visits[: len(before)].sum(axis=1) == before
        return {
            "cells": particles.cells,
            "absorbed": int(rested.sum()),
            "particles": particles.started - started,
            **self.learn(self.model()),
        }

    def sample(self, steps: int) -> None:
        spend(self.particles, self.priorities, steps)

    def model(self) -> Empirical:
        """The frequencies so far, sharpened where other cells or actions behave alike."""
        keys, objective = self.task.engine.cells.keys, self.task.objective
        model = empirical_model(self.particles.experience, len(keys), objective, horizon(self.task))
        if self.particles.branching:
            self.places = np.append(self.places, positions(keys[len(self.places) :]))
            trials = share_between_cells(model, self.places)
            self.agreement = share_between_actions(model, trials, self.agreement)
        return model

    def learn(self, model: Empirical) -> dict[str, float]:
        self.actions = grown(self.actions, len(model.visits) - len(self.actions))
        critique = improve(model, self.actions)
        errors = td_errors(model, self.actions, critique)
        rivals = rivalry(model, self.actions, errors)
        self.values = critique.values
        self.advantages = np.where(model.visits > 0, errors.advantages, -np.inf)
        self.priorities = prioritise(model, critique, errors, rivals, self.places)
        regret = expected_regret(critique, errors, rivals)
        self.pace.observe(self.particles, regret)
        return {"estimate": critique.gain, "regret": regret}

    def policy(self) -> TablePolicy:
        """The chosen action first, then those that were tried, by their advantage."""
        engine, scores = self.task.engine, np.minimum(self.advantages, 0)
        known = np.flatnonzero(np.isfinite(scores).any(axis=1))
        scores[known, self.actions[known]] = 1
        keys = [engine.cells.keys[cell] for cell in known.tolist()]
        return TablePolicy(keys, scores[known], engine.cells.partition, engine.problem.allowed)

    def notes(self) -> list[str]:
        return self.pace.notes()

    def details(self) -> dict[str, Any]:
        return {
            "cells": self.task.engine.cells.keys[: len(self.values)],
            "visits": self.particles.visits[: len(self.values)].sum(axis=1).astype(int).tolist(),
            "values": self.values.tolist(),
        }
