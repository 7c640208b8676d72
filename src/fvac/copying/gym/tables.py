"""The transition tables of Gymnasium's toy-text environments, for exact answers only."""

from typing import Any

import numpy as np

from fvac.errors import FvacError
from fvac.models.tabulation import ENTRY, MAX_STATES, Tabulation


def tabulate(env: Any, time_limit: int | None) -> Tabulation | None:
    """None unless the table is known to be all that decides a step."""
    own_code = all(
        method.__module__.startswith("gymnasium.envs.toy_text")
        for method in (type(env).step, type(env).reset)
    )
    if not own_code or not hasattr(env, "P") or getattr(env, "fickle_passenger", False):
        return None
    states, actions = len(env.P), int(env.action_space.n)
    entries = np.array(
        [
            (state * actions + action, probability, after, reward, 1.0, done, 0.0)
            for state in range(states)
            for action in _allowed(env, state)
            for probability, after, reward, done in env.P[state][action]
            if probability
        ],
        ENTRY,
    )
    table = Tabulation(entries, actions, env.initial_state_distrib, list(range(states)))
    return table if time_limit is None else _with_clock(table, time_limit)


def _allowed(env: Any, state: int) -> Any:
    return np.flatnonzero(env.action_mask(state)) if hasattr(env, "action_mask") else env.P[state]


def _with_clock(table: Tabulation, limit: int) -> Tabulation:
    """Each state once for each number of steps left, which the observation does not show."""
    states = len(table.start)
    if states * limit > MAX_STATES:
        raise FvacError(f"{states:,} states and {limit:,} steps are too many to solve exactly.")
    entries = np.tile(table.entries, limit)
    later = np.arange(limit).repeat(len(table.entries))  # the steps that may follow this one
    entries["row"] += later * states * table.actions
    entries["after"] += np.maximum(later - 1, 0) * states
    entries["done"] |= later == 0
    start = np.concatenate([np.zeros(states * (limit - 1)), table.start])
    return Tabulation(entries, table.actions, start, table.observations * limit)
