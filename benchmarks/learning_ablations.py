"""The default learner with one part removed. The first three are put back as in Algorithm 1."""

import numba
import numpy as np
from peers import Peer, step

from fvac.engine.machine import copy, generator, uniform_index
from fvac.learning.tabular.critic import horizon, restarting_model
from fvac.learning.tabular.learner import TabularLearner
from fvac.policies.table import TablePolicy

PARTICLES, EXPLORATION = 30, 0.5


class OneSet(Peer):
    """Particles: one absorption set, drawn from the first 100 steps, and no stored states.

    Half of the later steps are a plain run, whose exits from the set start the sampler.
    """

    def __init__(self, task):
        super().__init__(task)
        task.engine.reserve(PARTICLES + 1)
        self.absorbing = np.ones(len(self.experience.visits), bool)
        self.alive, self.drawn = 0, False

    def sample(self, steps):
        engine = self.task.engine
        if engine.steps >= 100 and not self.drawn:
            self.absorbing = self.experience.visits.sum(axis=1) > 0.05 * engine.steps
            self.drawn = True
        arguments = self.absorbing, self.actions, self.alive, steps
        self.alive = _one_set(engine.machine, self.experience, *arguments)


@numba.njit
def _one_set(machine, seen, absorbing, actions, alive, steps):
    batch = np.zeros(1, np.int64)
    for tick in range(steps):
        batch[0] = slot = 1 + uniform_index(machine, alive) if alive and tick % 2 else 0
        cell = machine.records[slot].cell
        guided = cell < len(actions) and generator(machine).random() > EXPLORATION
        action = actions[cell] if guided else uniform_index(machine, seen.visits.shape[1])
        inside = absorbing[step(machine, seen, batch, action)]
        if not slot and absorbing[cell] and not inside and alive < PARTICLES:
            alive += 1
            copy(machine, 0, alive)
        elif slot and inside and alive == 1:
            alive = 0
        elif slot and inside:
            copy(machine, 1 + (slot + uniform_index(machine, alive - 1)) % alive, slot)
    return alive


class LatestError(TabularLearner):
    """Critic: each action's advantage comes from its latest transition alone."""

    def __init__(self, task):
        super().__init__(task)
        self.counts, self.latest = np.zeros(0), np.zeros(0)

    def model(self):
        """All of a pair's visits go to one of its newest transitions, which are exchangeable."""
        task, entries = self.task, self.sampler.counts.used.copy()
        more = len(entries) - len(self.counts)
        added = entries["weight"] - np.pad(self.counts, (0, more))
        self.counts, self.latest = entries["weight"].copy(), np.pad(self.latest, (0, more))
        pairs, visits = (
            entries["source"] * task.engine.actions + entries["action"],
            self.sampler.visits,
        )
        new = np.flatnonzero(added)
        race = new[np.argsort(task.engine.rng.exponential(1 / added[new]))]
        winners = race[np.unique(pairs[race], return_index=True)[1]]
        self.latest[np.isin(pairs, pairs[new])] = 1e-300
        self.latest[winners] = visits.ravel()[pairs[winners]]
        entries["weight"], entries["reward_reward"], entries["time_time"] = self.latest, 0, 0
        starts, actions = self.sampler.starts, task.engine.actions
        return restarting_model(entries, starts, actions, task.objective, horizon(task))


class PlainActor(TabularLearner):
    """Actor: it changes only the cells that a plain run, which is not counted, has just visited."""

    def __init__(self, task):
        super().__init__(task)
        self.acted, self.table = np.zeros(0, np.int64), task.engine.problem.tabulate()

    def learn(self, model):
        row, engine = super().learn(model), self.task.engine
        new = engine.rng.integers(engine.actions, size=len(self.actions) - len(self.acted))
        self.acted = np.append(self.acted, new)
        numbers = np.array([engine.cells.numbers.get(key, -1) for key in self.table.observations])
        moves, first = self.table.model.transitions, self.table.model.start.argmax()
        rows = moves.indptr, moves.indices, moves.data, engine.actions
        visited = _plain_run(*rows, numbers, self.acted, first, engine.steps // 10 + 8, engine.rng)
        self.acted[visited] = self.actions[visited]
        return row

    def policy(self):
        engine = self.task.engine
        return TablePolicy(engine.cells.keys, np.eye(engine.actions)[self.acted])


@numba.njit
def _plain_run(bounds, targets, chances, count, numbers, actions, state, steps, rng):
    visited = np.zeros(len(actions), np.bool_)
    for _ in range(steps):
        cell, action = numbers[state], int(rng.random() * count)
        if cell >= 0:
            visited[cell] = True
            action = actions[cell] if rng.random() > 0.1 else action
        entry, point = bounds[state * count + action], rng.random()
        while point >= chances[entry] and entry + 1 < bounds[state * count + action + 1]:
            entry, point = entry + 1, point - chances[entry]
        state = targets[entry]
    return visited


class NoSharing(TabularLearner):
    """The model is plain frequencies, and the cells' numbers are never read."""

    def model(self):
        return self.frequencies()


class EvenEffort(TabularLearner):
    """Every cell and action gets the same number of steps."""

    def sample(self, steps):
        sampler = self.sampler
        if not sampler.cells:
            steps -= sampler.run(1, np.zeros((0, self.task.engine.actions), int), resets=1)
        while steps:
            lowest = sampler.visits == sampler.visits.min()
            rounds = max(steps // lowest.size, 1) if lowest.all() else 1
            steps -= sampler.run(steps, lowest * rounds, exploring=True)


ABLATIONS = {
    "one set": OneSet,
    "latest error": LatestError,
    "plain actor": PlainActor,
    "even effort": EvenEffort,
    "no sharing": NoSharing,
}
