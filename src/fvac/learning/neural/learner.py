"""The neural actor-critic: particles gather, the network improves, and trials keep the best."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.recfunctions import repack_fields

from fvac.errors import FvacError
from fvac.learning.neural import updates
from fvac.learning.neural.batches import Teacher, draw_paths
from fvac.learning.neural.plane import survey
from fvac.learning.neural.recording import RecordingPopulation
from fvac.learning.neural.returns import Returns
from fvac.learning.neural.swarm import Swarm
from fvac.learning.neural.trials import Trials
from fvac.learning.task import Learner, Task, read_settings
from fvac.policies.encoding import Encoding
from fvac.policies.network import Network, NetworkPolicy, initial_weights, perceptron
from fvac.runs.loop import Row

_FEWEST_STEPS, _GROWTH = 512, 1 / 64  # of an iteration; so updates grow as the steps' logarithm
_WARM_UP = 8  # iterations of learning before the first trial
_HORIZONS = 5  # the length of an episode that has no time limit
_SAMPLE = 1000  # observations that the result keeps
_WIDEST_SPAN = 1e6
_LEAST_WITHOUT_BUDGET, _MOST_WITHOUT_BUDGET = 50_000, 1_000_000


@dataclass(frozen=True)
class Settings:
    network: Network = perceptron
    restarts: bool = True  # without them, every particle runs plain episodes

    def __post_init__(self) -> None:
        if not isinstance(self.restarts, bool):
            raise FvacError(f"restarts must be True or False, not {self.restarts!r}.")


class NeuralLearner(Learner):
    def __init__(self, task: Task, **settings: object) -> None:
        self.task, self.settings = task, read_settings(Settings, settings)
        if task.engine.cells.partition is None:
            task.engine.cells.limit = _SAMPLE
        self.population = RecordingPopulation(task)
        self.swarm = Swarm(self.population, self.settings.restarts)
        self.trials = Trials(task, self.population)
        self.teacher = Teacher(self.population.replay)
        self.returns = Returns(discount=0.0, horizon=100)
        self.seed = int(task.engine.rng.integers(2**31))
        self.encoding = Encoding.fit(self.population.example, self.population.start[0][None])
        self.scaled_at = 0  # the transitions so far when the encoding was last rescaled
        self.state: updates.Learning | None = None  # until a reward tells actions apart
        self.improvements = self.tried = 0  # so far, and at the last trial

    def iterate(self) -> Row | None:
        if self.task.objective != self.trials.objective:  # their scores no longer compare
            self.trials = Trials(self.task, self.population)
        engine, trials = self.task.engine, self.trials
        budget = self._budget()
        if engine.steps >= budget:
            return None
        longest = engine.problem.time_limit or int(_HORIZONS * self.returns.horizon)
        last_call = budget - trials.reserve
        can_try = self.improvements >= max(_WARM_UP, self.tried + 1)
        if can_try and (engine.steps >= last_call or trials.is_due()):
            trials.begin(self._actor(averaged=True))
            self.tried = self.improvements
        if trials.on_trial:
            trials.go_on(budget, longest)
        else:
            until = engine.steps + max(_FEWEST_STEPS, int(_GROWTH * engine.steps))
            until = min(until, last_call if engine.steps < last_call else budget)
            self.swarm.run(until, self.state and self._actor(averaged=False), longest)
            self._improve()
        restarts = self.swarm.restarts
        return {
            "score": trials.champion.score if trials.champion else np.nan,
            "cells": len(restarts.cells) if restarts else 0,
            "absorbed": restarts.absorbing if restarts else 0,
        }

    def policy(self) -> NetworkPolicy:
        champion = self.trials.champion
        return self.task.fitted(champion.policy if champion else self._actor(averaged=True))

    def notes(self) -> list[str]:
        if self.state is None:
            return ["No reward told one action from another, so the policy is arbitrary."]
        notes = []
        if self.trials.champion is None:
            notes.append("The steps ran out before the policy could be tried on whole episodes.")
        centred = np.abs(self.returns.rewards(self.population.replay.rows))
        if centred.any() and centred.max() > _WIDEST_SPAN * np.median(centred[centred > 0]):
            notes.append(
                "The largest reward or cost is over a million times the usual one, which a network "
                "cannot then resolve. A table can: give cell= and network=False."
            )
        return notes

    def details(self) -> dict[str, object]:
        rows = self.population.replay.rows
        if len(rows) == 0 or rows["after"].shape[1] != 2:
            return {}
        return {"plane": survey(rows["after"], self.policy(), self.returns)}

    def _budget(self) -> int:
        """Without one, stop once doubling the steps has brought no clear gain."""
        wanted = 2 * self.trials.improved_at or _MOST_WITHOUT_BUDGET
        default = min(max(wanted, _LEAST_WITHOUT_BUDGET), _MOST_WITHOUT_BUDGET)
        return self.task.engine.steps + int(self.task.steps_left(default))

    def _improve(self) -> None:
        replay, rng = self.population.replay, self.task.engine.rng
        if replay.count == 0:
            return
        rows = replay.rows
        outcomes = repack_fields(rows[["reward", "duration", "terminated", "depth"]])
        self.returns = Returns.fit(self.task, outcomes)
        searched, self.swarm.searched = self.swarm.searched, []
        self.teacher.collect(np.array(searched, int), self.returns)
        if self.state is None:
            if not self.returns.rewards(outcomes).any():
                return
            self.encoding = Encoding.fit(self.population.example, rows["after"])
            self.state = updates.begin(self._initial_weights())
        elif replay.count > 1.2 * self.scaled_at:
            self.encoding = self.encoding.rescaled(rows["after"][:: 1 + len(rows) // 20_000])
            self.scaled_at = replay.count
        data = draw_paths(replay, self.returns, rng), self.teacher.draw(rng)
        network, bounds = self.settings.network, self.returns.bounds(outcomes)
        self.state = updates.improve(network, self.state, self.encoding, bounds, data)
        self.improvements += 1

    def _initial_weights(self) -> Any:
        actions, inputs = self.task.engine.actions, len(self.encoding.sources)
        return initial_weights(self.settings.network, actions, inputs, self.seed)

    def _actor(self, averaged: bool) -> NetworkPolicy:
        if self.state is None:
            weights = self._initial_weights()
        else:
            weights = self.state.average if averaged else self.state.weights
        network, problem = self.settings.network, self.task.engine.problem
        return NetworkPolicy(network, weights, self.encoding, problem.actions, problem.allowed)
