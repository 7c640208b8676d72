"""Algorithm 1, and TDAC, which has a plain run in the place of its particles."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from fvac.errors import FvacError
from fvac.learning.task import NO_REWARD, Learner, Task, read_settings
from fvac.observations import Observation
from fvac.paper.actor import Actor, SoftmaxPolicy
from fvac.paper.critic import Critic
from fvac.paper.fleming_viot import FlemingViot, frequent_cells
from fvac.paper.renewal import Renewal
from fvac.paper.settings import FlemingViotSettings, Settings, TemporalDifferenceSettings
from fvac.policies.table import TablePolicy
from fvac.runs.loop import Row

MAX_STATES = 1_000_000
_ITERATIONS = 150  # I, unless there is a budget
_ACTOR_STEPS_A_STATE, _STEPS_A_PARTICLE = 5, 60  # M and L, by default

Table = TypeVar("Table", bound=TablePolicy)


class ActorCritic(Learner):
    """Lines 3 to 7: a critic's phase under ε-π, then one gradient step from a plain run under π."""

    def __init__(self, task: Task, settings: Settings, particles: int = 2) -> None:
        _require_average(task)
        self.task = task
        self.engine = task.engine
        self.settings = settings
        self.states = _states(task)
        self.system = FlemingViot(task.engine, particles, task.budget.steps)
        self.critic = Critic(self.states, self.engine.actions, settings.least_step)
        self.actor = Actor(
            self.states,
            self.engine.actions,
            settings.hidden,
            settings.learning_rate,
            self.engine.rng,
        )
        self.completed = 0
        self.rewarded = False
        self.visits = np.zeros(self.states)

    @abstractmethod
    def estimate_advantages(self, behaviour: np.ndarray) -> None: ...

    def iterate(self) -> Row | None:
        _require_average(self.task)  # an episode may have been seen to end
        budget = self.task.budget
        self.system.budget = budget.steps or self.system.budget
        iterations = self.settings.iterations or (_ITERATIONS if budget.is_open else math.inf)
        if self.completed >= iterations or self.system.spent:
            return None
        before, epsilon = self.engine.steps, self.settings.epsilon
        policy = self.actor.probabilities()
        self.critic.visits[:] = 0
        self.estimate_advantages((1 - epsilon) * policy + epsilon / self.engine.actions)
        critic_steps = self.engine.steps - before
        self.improve(policy)
        self.completed += 1
        self.visits += self.critic.visits
        self.rewarded |= bool(self.critic.advantages.any())
        return {
            "critic_steps": critic_steps,
            "estimate": self.critic.gain,
            "cells": len(self.engine.cells),
            "absorbed": int(self.system.inside.sum()),
        }

    def improve(self, policy: np.ndarray) -> None:
        """Lines 41 to 43, and line 6."""
        steps = self.settings.actor_steps or _ACTOR_STEPS_A_STATE * self.states
        taken = np.zeros(policy.shape)
        self.system.restart()
        for log in self.system.run_chain(steps, policy, keep_exits=False):
            np.add.at(taken, (log["cell"], log["action"]), 1)
        if taken.any():
            allowed = (policy > 0) | ~taken.any(axis=1, keepdims=True)
            self.actor.ascend(taken * self.critic.advantages / taken.sum(), allowed)

    def learn_from_chain(self, steps: int, behaviour: np.ndarray) -> Renewal:
        """Line 39, with TD updates along the way."""
        renewal = Renewal()
        for log in self.system.run_chain(steps, behaviour):
            self.critic.learn(log)
            renewal.add_chain(log, log["reward"])
        return renewal

    def policy(self) -> TablePolicy:
        return self._table(TablePolicy)

    def actor_policy(self) -> SoftmaxPolicy:
        return self._table(SoftmaxPolicy)

    def _table(self, kind: type[Table]) -> Table:
        cells, logits = self.engine.cells, self.actor.logits
        allowed = self.engine.problem.allowed
        policy = kind(cells.keys, logits[: len(cells)], cells.partition, allowed, unseen=logits[-1])
        return self.task.fitted(policy)

    def details(self) -> dict[str, object]:
        keys = self.engine.cells.keys
        visits, values = self.visits[: len(keys)], self.critic.values[: len(keys)]
        return {"cells": keys, "visits": visits, "values": values}

    def notes(self) -> list[str]:
        return [] if self.rewarded else [NO_REWARD]


class FlemingViotActorCritic(ActorCritic):
    """Algorithm 1."""

    settings: FlemingViotSettings

    def __init__(self, task: Task, **options: object) -> None:
        settings = read_settings(FlemingViotSettings, options)
        super().__init__(task, settings, settings.particles)
        self.first_visits = np.zeros(self.states)
        if settings.absorption_set is None:
            self.system.inside = self.draw_absorption_set()
        else:
            self.system.inside = self.given_absorption_set(settings.absorption_set)

    def draw_absorption_set(self) -> np.ndarray:
        """Lines 9 to 13."""
        self.system.restart()
        for log in self.system.run_chain(self.settings.chain_steps, self.actor.probabilities()):
            self.first_visits += np.bincount(log["cell"], minlength=self.states)
        return frequent_cells(self.first_visits, self.settings.threshold)

    def given_absorption_set(self, observations: Iterable[Observation]) -> np.ndarray:
        if isinstance(observations, str) or not isinstance(observations, Iterable):
            raise FvacError(f"absorption_set must be a list of observations, not {observations!r}.")
        return np.isin(np.arange(self.states), list(map(self.engine.cells.number, observations)))

    def estimate_advantages(self, behaviour: np.ndarray) -> None:
        """Lines 14 to 37."""
        settings = self.settings
        self.system.restart_at_exit()
        renewal = self.learn_from_chain(settings.chain_steps, behaviour)
        limit = settings.particle_steps or _STEPS_A_PARTICLE * settings.particles
        for log in self.system.run_particles(limit, behaviour, settings.absorbed_share):
            self.critic.learn(log, renewal.add_particles(log, log["reward"]))
        self.critic.gain = renewal.rate


class TemporalDifferenceActorCritic(ActorCritic):
    """The paper's baseline: the critic learns from one plain run from the start."""

    settings: TemporalDifferenceSettings

    def __init__(self, task: Task, **options: object) -> None:
        super().__init__(task, read_settings(TemporalDifferenceSettings, options))

    def estimate_advantages(self, behaviour: np.ndarray) -> None:
        self.system.restart()
        self.critic.gain = self.learn_from_chain(self.settings.critic_steps, behaviour).rate


def _require_average(task: Task) -> None:
    if not task.objective.is_average:
        raise FvacError(
            f"The paper's methods maximise the average reward, not the {task.objective.name} one. "
            "Set the objective to 'average', or use the default method."
        )


def _states(task: Task) -> int:
    states = task.engine.problem.states
    if states is None:
        raise FvacError("The paper's methods need the number of observations: give states=.")
    if states > MAX_STATES:
        raise FvacError(f"The paper's methods take at most {MAX_STATES:,} states, not {states:,}.")
    return states
