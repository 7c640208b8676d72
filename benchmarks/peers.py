"""Small implementations of the default learner's peers, from their published descriptions.

They run on the same engine, and their policy is the best one for the plain empirical model, found
by the default learner's own planner. So they differ from it in where the steps go.
"""

from typing import NamedTuple

import numba
import numpy as np

from fvac.arrays import grown
from fvac.empirical.counts import TransitionCounts, add, new_counts, room
from fvac.engine.machine import copy, execute, generator, order_step, uniform_index
from fvac.learning.tabular.actor import improve
from fvac.learning.tabular.critic import horizon, restarting_model
from fvac.policies.table import TablePolicy


class Experience(NamedTuple):
    """The counts, with each pair's entries as a linked list, which -1 ends."""

    counts: TransitionCounts
    visits: np.ndarray  # by cell and action
    latest: np.ndarray  # likewise: the newest entry
    earlier: np.ndarray  # by entry


class Peer:
    """For a problem that never ends, allows all actions and says how many states it has."""

    def __init__(self, task):
        self.task, engine = task, task.engine
        shape = engine.problem.states + 64, engine.actions
        counts = new_counts(16 * shape[0])
        links = np.full(shape, -1), np.full(len(counts.entries), -1)
        self.experience = Experience(counts, np.zeros(shape), *links)
        self.actions = np.zeros(0, np.int64)
        engine.reserve(shape[0] + 1)
        engine.reset([0])
        engine.copy([0], [1])

    def iterate(self):
        engine = self.task.engine
        steps = min(max(engine.steps // 10, 8), self.task.steps_left())
        if steps <= 0:
            return None
        self.sample(steps)
        cells = len(engine.cells)
        self.actions = grown(self.actions, cells - len(self.actions))
        entries, start = self.experience.counts.used, np.eye(1, cells)[0]
        objective = self.task.objective
        model = restarting_model(entries, start, engine.actions, objective, horizon(self.task))
        improve(model, self.actions)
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
        self.values = np.full(len(self.experience.visits), self.constants[2])

    def sample(self, steps):
        engine = self.task.engine
        _mbie(
            engine.machine, self.experience, len(engine.cells), steps, self.values, self.constants
        )


@numba.njit
def step(machine, seen, batch, action):
    """Move the slot in `batch`, record the transition, and give the new cell."""
    particle = machine.records[batch[0]]
    cell, known = particle.cell, seen.counts.size[0]
    order_step(machine, batch[0], action)
    execute(machine, batch)
    assert room(seen.counts), "The problem has too many outcomes for a peer."
    add(seen.counts, cell, action, particle.cell, 1.0, particle.reward, particle.duration)
    seen.visits[cell, action] += 1
    if seen.counts.size[0] > known:
        seen.earlier[known] = seen.latest[cell, action]
        seen.latest[cell, action] = known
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
        cell = machine.records[0].cell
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
        visits, number, value = seen.visits[cell, action], seen.latest[cell, action], highest
        if visits:
            total, staying = beta * np.sqrt(visits), 0.0
            while number >= 0:
                outcome = seen.counts.entries[number]
                stays = outcome.target == cell
                after = 0.0 if stays else discount * values[outcome.target]
                total += outcome.weight * (outcome.reward + after)
                staying, number = staying + stays * outcome.weight, seen.earlier[number]
            value = total / (visits - discount * staying)
        ties = 1 if value > best else ties + (value == best)
        if value > best or (value == best and generator(machine).random() * ties < 1):
            best, chosen = value, action
    return best, chosen
