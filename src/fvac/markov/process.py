"""A model and an objective as one endless process, and the Markov chain that a policy makes of it.

One extra state, the last, stands for the end of an episode. Under the average objective it leads
to the start in no time. Otherwise it is never left, and discounting is a chance of entering it.
Every objective then comes down to the gain and the bias of a chain.
"""

from typing import NamedTuple

import numpy as np

from fvac.errors import FvacError
from fvac.jit import kernel
from fvac.markov.model import Model
from fvac.markov.objective import Objective

POLICY_ROUNDING = 1e-5  # how far from 1 probabilities may sum, as they do in single precision


class Graph(NamedTuple):
    """CSR rows. A column may repeat within a row. What a row lacks of 1 is a self-loop."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray


class Process(NamedTuple):
    moves: Graph  # row s * A + a
    rewards: np.ndarray  # (S + 1, A), as are the next two
    durations: np.ndarray
    allowed: np.ndarray


class Chain(NamedTuple):
    moves: Graph
    rewards: np.ndarray
    durations: np.ndarray


def endless(model: Model, objective: Objective) -> Process:
    states, actions = model.rewards.shape
    allowed = np.zeros((states + 1, actions), bool)
    allowed[:-1] = model.allowed
    allowed[-1, 0] = True
    rewards, durations = np.zeros((2, states + 1, actions))
    np.copyto(rewards[:-1], model.rewards, where=allowed[:-1])
    np.copyto(durations[:-1], model.durations, where=allowed[:-1])
    ends = np.array(model.ends, float).ravel()
    going_on = np.ones(states * actions)
    if objective.is_discounted:
        discount = objective.discount
        elapsed = durations[:-1].ravel()
        going_on = float(discount) ** elapsed
        lost = -np.expm1(np.log(discount) * elapsed) if discount else 1 - going_on
        ends = lost + going_on * ends
    restart = np.array(model.start, float)
    if not objective.is_average:
        durations[:] = 1
        restart[:] = 0
    table = model.transitions
    moves = with_end(Graph(table.indptr, table.indices, table.data), going_on, ends, restart)
    return Process(moves, rewards, durations, allowed)


def with_end(rows: Graph, going_on: np.ndarray, ends: np.ndarray, restart: np.ndarray) -> Graph:
    """Scale each row by `going_on`, drop self-loops, and add the state that `ends` lead to."""
    indptr = rows.indptr.astype(int)
    indices = rows.indices.astype(int)
    data = rows.data.astype(float)
    actions = len(ends) // len(restart)
    return Graph(*_with_end(indptr, indices, data, going_on, ends, restart, actions))


def policy_weights(process: Process, policy: np.ndarray) -> np.ndarray:
    """Check a policy's probabilities, and add a row for the end of an episode."""
    weights = process.allowed.astype(float)
    if np.shape(policy) != weights[:-1].shape:
        raise FvacError(f"The policy must have shape {weights[:-1].shape}, not {np.shape(policy)}.")
    weights[:-1] = policy
    totals = weights.sum(axis=1)
    if not (weights.min() >= 0 and abs(totals - 1).max() < POLICY_ROUNDING):
        state = np.argmin((weights >= 0).all(axis=1) & (abs(totals - 1) < POLICY_ROUNDING))
        raise FvacError(
            f"The policy's probabilities in state {state} do not lie between 0 and 1 "
            f"and sum to 1: {weights[state].tolist()}."
        )
    if weights[~process.allowed].any():
        state, action = np.argwhere((weights > 0) & ~process.allowed)[0]
        raise FvacError(
            f"The policy takes action {action} in state {state}, where it is not allowed."
        )
    return weights / totals[:, None]


def follow(process: Process, weights: np.ndarray) -> Chain:
    """The chain in which state s takes action a with probability `weights[s, a]`."""
    *moves, rewards, durations = _mix(*process.moves, process.rewards, process.durations, weights)
    return Chain(Graph(*moves), rewards, durations)


@kernel
def _with_end(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    going_on: np.ndarray,
    ends: np.ndarray,
    restart: np.ndarray,
    actions: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each entry is written, and then kept by advancing `size`, which spares a branch."""
    end = len(restart)
    rows = len(ends)
    new_indptr = np.empty(rows + actions + 1, np.int64)
    new_indices = np.empty(len(indices) + rows + end, np.int64)
    new_data = np.empty(len(new_indices), np.float64)
    new_indptr[0] = size = 0
    for row in range(rows + actions):
        if row < rows:
            for edge in range(indptr[row], indptr[row + 1]):
                new_indices[size] = indices[edge]
                new_data[size] = data[edge] * going_on[row]
                size += new_data[size] > 0 and indices[edge] != row // actions
            new_indices[size] = end
            new_data[size] = ends[row]
            size += ends[row] > 0
        elif row == rows:
            for state in range(end):
                new_indices[size] = state
                new_data[size] = restart[state]
                size += restart[state] > 0
        new_indptr[row + 1] = size
    return new_indptr, new_indices, new_data


@kernel
def _mix(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    rewards: np.ndarray,
    durations: np.ndarray,
    policy: np.ndarray,
) -> tuple[np.ndarray, ...]:
    states, actions = policy.shape
    new_indptr = np.empty(states + 1, np.int64)
    new_indices = np.empty(indptr[-1], np.int64)
    new_data = np.empty(indptr[-1], np.float64)
    mean_rewards = np.empty(states, np.float64)
    mean_durations = np.empty(states, np.float64)
    new_indptr[0] = size = 0
    for state in range(states):
        reward = duration = 0.0
        for action in range(actions):
            chance = policy[state, action]
            row = state * actions + action
            if chance > 0:
                reward += chance * rewards[state, action]
                duration += chance * durations[state, action]
                for edge in range(indptr[row], indptr[row + 1]):
                    new_indices[size] = indices[edge]
                    new_data[size] = chance * data[edge]
                    size += new_data[size] > 0
        new_indptr[state + 1] = size
        mean_rewards[state] = reward
        mean_durations[state] = duration
    return new_indptr, new_indices, new_data, mean_rewards, mean_durations
