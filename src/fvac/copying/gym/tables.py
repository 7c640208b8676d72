"""The transition tables of Gymnasium's toy-text environments, for exact answers only."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from fvac.errors import FvacError
from fvac.models.tabulation import ENTRY, MAX_STATES, Tabulation

ToyText: TypeAlias = Any  # these share `P` and `initial_state_distrib`, but no base class


def tabulate(env: ToyText, time_limit: int | None) -> Tabulation | None:
    """None unless the table is known to be all that decides a step."""
    if not _follows_its_table(env):
        return None
    states = len(env.P)
    actions = int(env.action_space.n)
    duration = 1.0
    tally = 0.0
    entries = [
        (state * actions + action, probability, after, reward, duration, done, tally)
        for state in range(states)
        for action in _allowed(env, state)
        for probability, after, reward, done in env.P[state][action]
        if probability
    ]
    observations = list(range(states))
    table = Tabulation(np.array(entries, ENTRY), actions, env.initial_state_distrib, observations)
    return table if time_limit is None else _with_clock(table, time_limit)


def _follows_its_table(env: ToyText) -> bool:
    for method in (type(env).step, type(env).reset):
        if not method.__module__.startswith("gymnasium.envs.toy_text"):
            return False
    return hasattr(env, "P") and not getattr(env, "fickle_passenger", False)


def _allowed(env: ToyText, state: int) -> Iterable[int]:
    if hasattr(env, "action_mask"):
        return np.flatnonzero(env.action_mask(state)).tolist()
    return env.P[state]


def _with_clock(table: Tabulation, limit: int) -> Tabulation:
    """Each state once for each number of steps left, which the observation does not show."""
    states = len(table.start)
    if states * limit > MAX_STATES:
        raise FvacError(f"{states:,} states and {limit:,} steps are too many to solve exactly.")
    entries = np.tile(table.entries, limit)
    steps_left = np.arange(limit).repeat(len(table.entries))  # after the entry's own step
    entries["row"] += steps_left * states * table.actions
    entries["after"] += np.maximum(steps_left - 1, 0) * states
    entries["done"] |= steps_left == 0
    start = np.concatenate([np.zeros(states * (limit - 1)), table.start])
    return Tabulation(entries, table.actions, start, table.observations * limit)
