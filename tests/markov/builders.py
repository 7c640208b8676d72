"""Models written as lists of outcomes."""

import numpy as np
from scipy.sparse import csr_array

from fvac.markov import Model

END = -1


def build(size, actions, outcomes, start=0):
    """`outcomes(state, action)` lists (probability, next state or END, reward); [] forbids it."""
    rows = [
        (row, *step) for row in range(size * actions) for step in outcomes(*divmod(row, actions))
    ]
    row, chance, target, reward = (np.array(column) for column in zip(*rows, strict=True))
    chance, on = chance.astype(float), target != END

    def total(weights):
        return np.bincount(row, weights, size * actions).reshape(size, actions)

    return Model(
        csr_array((chance[on], (row[on], target[on])), shape=(size * actions, size)),
        total(chance * ~on),
        total(chance * reward),
        np.ones((size, actions)),
        total(chance) > 0,
        1.0 * (np.arange(size) == start),
    )


def listed(table):
    """`table[state][action]` lists the outcomes."""
    return build(len(table), len(table[0]), lambda state, action: table[state][action])


def walk(ups, reward=lambda state: 0, start=0):
    """A walk on a line that steps up from each state with its chance in `ups`, or else down."""

    def outcomes(state, _):
        up, pay = ups[state], reward(state)
        return [(up, min(state + 1, len(ups) - 1), pay), (1 - up, max(state - 1, 0), pay)]

    return build(len(ups), 1, outcomes, start)


def uniform(model):
    return model.allowed / model.allowed.sum(axis=1, keepdims=True)
