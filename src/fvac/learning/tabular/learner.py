"""A Fleming-Viot actor-critic on a table of cells. Each iteration is:

1. sample: particles take the steps that the priorities allocate, restarting from an archive;
2. model: their counts give an empirical model, sharpened by shrinkage and pooling;
3. learn: policy iteration solves it, and the TD errors give the next priorities.
"""

from dataclasses import dataclass

import numpy as np

from fvac.arrays import grown
from fvac.empirical.model import EmpiricalModel
from fvac.empirical.pooling import DIRECTIONS, pool_across_actions
from fvac.empirical.shrinkage import positions, shrink_across_cells
from fvac.learning.tabular import critic
from fvac.learning.tabular.actor import action_gaps, improve
from fvac.learning.tabular.allocation import spend
from fvac.learning.tabular.priorities import no_priorities, prioritise
from fvac.learning.tabular.sampler import Sampler
from fvac.learning.tabular.stopping import Convergence, expected_regret
from fvac.learning.task import Learner, Task, read_settings
from fvac.policies.table import TablePolicy
from fvac.runs.loop import Row


@dataclass(frozen=True)
class Settings:
    """There is nothing to tune."""


class TabularLearner(Learner):
    def __init__(self, task: Task, **settings: object) -> None:
        read_settings(Settings, settings)
        self.task = task
        self.sampler = Sampler(task.engine, task.objective)
        self.convergence = Convergence()
        self.priorities = no_priorities(task.engine.actions)
        self.pooling_priors = np.full(DIRECTIONS, 0.5)
        # By cell:
        self.positions = np.zeros(0, np.uint64)
        self.actions = np.zeros(0, np.int64)
        self.bias = np.zeros(0)
        self.advantages = np.zeros((0, task.engine.actions))

    def iterate(self) -> Row | None:
        steps = self.convergence.batch(self.task)
        if steps <= 0:
            return None
        sampler = self.sampler
        started, visits = sampler.started, sampler.visits.sum(axis=1)
        self.sample(steps)
        learned = self.learn(self.model())
        absorbed = sampler.visits[: len(visits)].sum(axis=1) == visits
        return {
            "cells": sampler.cells,
            "absorbed": int(absorbed.sum()),
            "particles": sampler.started - started,
            **learned,
        }

    def sample(self, steps: int) -> None:
        spend(self.sampler, self.priorities, steps)

    def frequencies(self) -> EmpiricalModel:
        task, sampler = self.task, self.sampler
        return critic.restarting_model(
            sampler.counts.used,
            sampler.starts,
            task.engine.actions,
            task.objective,
            critic.horizon(task),
        )

    def model(self) -> EmpiricalModel:
        """The frequencies so far, sharpened where other cells or actions behave alike."""
        model = self.frequencies()
        if self.sampler.is_stochastic:
            new_keys = self.task.engine.cells.keys[len(self.positions) :]
            self.positions = np.append(self.positions, positions(new_keys))
            counts = shrink_across_cells(model, self.positions)
            self.pooling_priors = pool_across_actions(model, counts, self.pooling_priors)
        return model

    def learn(self, model: EmpiricalModel) -> Row:
        self.actions = grown(self.actions, len(model.visits) - len(self.actions))
        evaluation = improve(model, self.actions)
        advantages = critic.advantages(model, self.actions, evaluation)
        gaps = action_gaps(model, self.actions, advantages)
        self.priorities = prioritise(model, evaluation, advantages, gaps, self.positions)
        regret = expected_regret(evaluation.occupancy, advantages, gaps)
        self.convergence.observe(self.sampler, regret)
        self.bias = evaluation.bias
        self.advantages = np.where(model.visits > 0, advantages.mean, -np.inf)
        return {"estimate": evaluation.gain, "regret": regret}

    def policy(self) -> TablePolicy:
        """The chosen action first, then those that were tried, by their advantage."""
        engine = self.task.engine
        scores = np.minimum(self.advantages, 0)
        known = np.flatnonzero(np.isfinite(scores).any(axis=1))
        scores[known, self.actions[known]] = 1
        keys = [engine.cells.keys[cell] for cell in known.tolist()]
        policy = TablePolicy(keys, scores[known], engine.cells.partition, engine.problem.allowed)
        return self.task.fitted(policy)

    def notes(self) -> list[str]:
        return self.convergence.notes()

    def details(self) -> dict[str, object]:
        cells = len(self.bias)
        return {
            "cells": self.task.engine.cells.keys[:cells],
            "visits": self.sampler.visits[:cells].sum(axis=1).astype(int).tolist(),
            "values": self.bias.tolist(),
        }
