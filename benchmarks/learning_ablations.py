"""The default learner with one part removed. The first three are put back as in Algorithm 1."""

import numba
import numpy as np
from peers import Peer, step

from fvac.engine.machine import copy, generator, uniform_index
from fvac.learning.tabular.learner import TabularLearner
from fvac.learning.tabular.model import empirical_model, horizon
from fvac.policies.table import TablePolicy

PARTICLES, EXPLORATION = 30, 0.5


class OneSet(Peer):
    """Particles: one absorption set, drawn from the first 100 steps, and no stored states.

    Half of the later steps are a plain run, whose exits from the set start the particles.
    """

    def __init__(self, task):
        super().__init__(task)
        task.engine.reserve(PARTICLES + 1)
        self.absorbing = np.ones(len(self.experience.starts), bool)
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
        cell = machine.slots[slot].cell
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
        seen = self.particles.experience
        outcomes = seen.outcomes.copy()
        more = len(outcomes) - len(self.counts)
        added = outcomes["count"] - np.pad(self.counts, (0, more))
        self.counts, self.latest = outcomes["count"].copy(), np.pad(self.latest, (0, more))
        _keep_latest(seen, added, self.latest, self.task.engine.rng)
        outcomes["count"], outcomes["reward_spread"] = self.latest, 0
        seen = seen._replace(outcomes=outcomes)
        return empirical_model(seen, self.particles.cells, "average", horizon(self.task))


@numba.njit
def _keep_latest(seen, added, latest, rng):
    """Give all of a pair's visits to one of its newest transitions, which are exchangeable."""
    for cell, action in np.argwhere(seen.visits):
        numbers = [np.int64(seen.heads[cell, action])]
        while seen.outcomes[numbers[-1]].next:
            numbers.append(np.int64(seen.outcomes[numbers[-1]].next))
        listed = np.array(numbers)
        totals = added[listed].cumsum()
        if totals[-1]:
            latest[listed] = 1e-300
            chosen = np.searchsorted(totals, rng.random() * totals[-1], side="right")
            latest[listed[chosen]] = seen.visits[cell, action]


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
        particles = self.particles
        return empirical_model(particles.experience, particles.cells, "average", horizon(self.task))


class EvenEffort(TabularLearner):
    """Every cell and action gets the same number of steps."""

    def sample(self, steps):
        particles = self.particles
        if not particles.cells:
            steps -= particles.run(1, np.zeros((0, self.task.engine.actions), int), resets=1)
        while steps:
            lowest = particles.visits == particles.visits.min()
            rounds = max(steps // lowest.size, 1) if lowest.all() else 1
            steps -= particles.run(steps, lowest * rounds, exploring=True)


ABLATIONS = {
    "one set": OneSet,
    "latest error": LatestError,
    "plain actor": PlainActor,
    "even effort": EvenEffort,
    "no sharing": NoSharing,
}
