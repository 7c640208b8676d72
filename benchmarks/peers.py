"""Small implementations of the default learner's peers, from their published descriptions.

They run on the same engine, and their policy is the best one for the plain empirical model, found
by the default learner's own planner. So they differ from it in where the steps go.
"""

import numba
import numpy as np

from fvac.arrays import grown
from fvac.engine.machine import advance, copy, generator, uniform_index
from fvac.learning.tabular.actor import improve
from fvac.learning.tabular.model import empirical_model, horizon
from fvac.particles.experience import no_experience, record
from fvac.policies.table import TablePolicy


class Peer:
    """For a problem that never ends, allows all actions and says how many states it has."""

    def __init__(self, task):
        self.task, engine = task, task.engine
        self.experience = no_experience(engine.actions, room=engine.problem.states + 64)
        self.actions = np.zeros(0, np.int64)
        engine.reserve(len(self.experience.starts) + 1)
        engine.reset([0])
        engine.copy([0], [1])
        self.experience.starts[0] = 1

    def iterate(self):
        engine = self.task.engine
        steps = min(max(engine.steps // 10, 8), self.task.steps - engine.steps)
        if steps <= 0:
            return None
        self.sample(steps)
        cells = len(engine.cells)
        self.actions = grown(self.actions, cells - len(self.actions))
        improve(
            empirical_model(self.experience, cells, "average", horizon(self.task)), self.actions
        )
        return {"cells": cells}

    def policy(self):
        engine = self.task.engine
        return TablePolicy(engine.cells.keys, np.eye(engine.actions)[self.actions])


class GoExplore(Peer):
    """Return to the least tried cell and action, then act at random (Ecoffet et al., 2021)."""

    SETTINGS = ({"length": 5}, {"length": 1})

    def __init__(self, task, length):
        super().__init__(task)
        self.length = length

    def sample(self, steps):
        engine = self.task.engine
        _go_explore(engine.machine, self.experience, len(engine.cells), steps, self.length)


class MBIEEB(Peer):
    """Follow the plan with a bonus of beta / sqrt(visits) (Strehl and Littman, 2008).

    It is told that no reward is above `largest`, which is the bonus's unit.
    """

    SETTINGS = (
        {"beta": 0.1, "discount": 0.95},
        {"beta": 0.01, "discount": 0.95},
        {"beta": 1.0, "discount": 0.98},
    )

    def __init__(self, task, beta, discount, largest=1.0):
        super().__init__(task)
        self.constants = beta * largest, discount, largest / (1 - discount)
        self.values = np.full(len(self.experience.starts), self.constants[2])

    def sample(self, steps):
        engine = self.task.engine
        _mbie(
            engine.machine, self.experience, len(engine.cells), steps, self.values, self.constants
        )


@numba.njit
def step(machine, seen, batch, action):
    """Move the slot in `batch`, record the transition, and give the new cell."""
    particle = machine.slots[batch[0]]
    cell, particle.action = particle.cell, action
    advance(machine, batch)
    assert seen.size[0] < len(seen.outcomes), "The problem has too many outcomes for a peer."
    record(seen, cell, action, particle.cell, particle.reward, particle.duration, False)
    return particle.cell


@numba.njit
def _go_explore(machine, seen, cells, steps, length):
    batch, actions, level = np.zeros(1, np.int64), seen.visits.shape[1], 0.0
    waiting = [0][:0]
    while steps:
        if not waiting:
            level = seen.visits[:cells].min()
            waiting.extend(np.flatnonzero(seen.visits[:cells] == level))
        place = uniform_index(machine, len(waiting))
        cell, action = divmod(waiting[place], actions)
        waiting[place] = waiting[-1]
        waiting.pop()
        if seen.visits[cell, action] > level:
            continue
        copy(machine, cell + 1, 0)
        for _ in range(min(length, steps)):
            if step(machine, seen, batch, action) == cells:
                copy(machine, 0, cells + 1)
                cells += 1
                waiting.clear()
            action, steps = uniform_index(machine, actions), steps - 1


@numba.njit
def _mbie(machine, seen, cells, steps, values, constants):
    """Back up the present cell at each step, and plan afresh when a count has grown by a tenth."""
    batch = np.zeros(1, np.int64)
    for _ in range(steps):
        cell = machine.slots[0].cell
        values[cell], action = _back_up(machine, seen, cell, values, constants)
        cells = max(cells, step(machine, seen, batch, action) + 1)
        visits = seen.visits[cell, action]
        for _ in range(50 if visits % max(visits // 10, 1) == 0 else 0):
            change = 0.0
            for other in range(cells - 1, -1, -1):
                value, _ = _back_up(machine, seen, other, values, constants)
                change, values[other] = max(change, abs(value - values[other])), value
            if change < 0.02 * constants[0]:
                break


@numba.njit(_nrt=False)
def _back_up(machine, seen, cell, values, constants):
    beta, discount, highest = constants
    best, chosen, ties = -np.inf, 0, 0
    for action in range(seen.visits.shape[1]):
        visits, number, value = seen.visits[cell, action], seen.heads[cell, action], highest
        if visits:
            total, staying = beta * np.sqrt(visits), 0.0
            while number:
                outcome = seen.outcomes[number]
                stays = outcome.target == cell
                after = 0.0 if stays else discount * values[outcome.target]
                total += outcome.count * (outcome.reward + after)
                staying, number = staying + stays * outcome.count, outcome.next
            value = total / (visits - discount * staying)
        ties = 1 if value > best else ties + (value == best)
        if value > best or (value == best and generator(machine).random() * ties < 1):
            best, chosen = value, action
    return best, chosen
