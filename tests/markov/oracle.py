"""Small models in exact fractions, solved by dense algebra that shares nothing with the package.

Every objective is read from the return under a discount rate so small, `RATE`, that its effect
is far below anything that a test can see.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product

import numpy as np
from hypothesis import strategies as st
from scipy.sparse import csr_array

from fvac.markov import Model
from fvac.markov.objective import AVERAGE, Objective

RATE = Fraction(1, 2**1600)
DISCOUNTED = Objective("discounted", 0.75)


@dataclass
class Table:
    """Arrays of fractions. The last column of `moves`, (S, A, S + 1), ends the episode."""

    moves: np.ndarray
    rewards: np.ndarray
    durations: np.ndarray
    allowed: np.ndarray
    start: np.ndarray

    def model(self):
        moves = self.moves.astype(float)
        return Model(
            csr_array(moves[..., :-1].reshape(-1, len(moves))),
            moves[..., -1],
            self.rewards.astype(float),
            self.durations.astype(float),
            self.allowed,
            self.start.astype(float),
        )

    def absolute(self):
        return replace(self, rewards=abs(self.rewards))

    def pure(self, actions):
        return np.eye(self.allowed.shape[1], dtype=int)[list(actions)].astype(object)

    def pure_policies(self):
        return [self.pure(actions) for actions in product(*map(np.flatnonzero, self.allowed))]

    def system(self, policy, objective):
        moves, times = self.moves[..., :-1], (policy * self.durations).sum(axis=1)
        if objective.is_average:
            moves = moves + self.moves[..., -1:] * self.start
        else:
            times = np.ones(len(times), object)
        if objective.is_discounted:
            moves = moves * (Fraction(objective.discount) ** self.durations)[..., None]
        return np.diag(1 + RATE * times) - (policy[..., None] * moves).sum(axis=1)

    def returns(self, policy, objective):
        return solve(self.system(policy, objective), (policy * self.rewards).sum(axis=1))

    def values(self, policy, objective):
        """From each state, the gain under the average objective, and otherwise the return."""
        return self.returns(policy, objective) * (RATE if objective.is_average else 1)

    def distribution(self, policy):
        visits = solve(self.system(policy, AVERAGE).T, self.start)
        return RATE * visits * (policy * self.durations).sum(axis=1)


def solve(matrix, vector):
    rows = np.column_stack([matrix, vector]) * Fraction(1)
    for pivot in range(len(rows)):
        rows[pivot] /= rows[pivot, pivot]
        for other in np.flatnonzero(rows[:, pivot]):
            if other != pivot:
                rows[other] -= rows[other, pivot] * rows[pivot]
    return rows[:, -1]


def limit(number):
    """The float that a number tends to as the discount rate tends to 0."""
    if abs(number) > 2**800:
        return np.inf if number > 0 else -np.inf
    return float(number) if abs(number) > 2**-800 else 0.0


def assert_close(found, exact, scale=0):
    """Within 1e-9 of each exact number, relative to it or to its scale where that is finite."""
    for number, truth, size in np.broadcast(found, exact, scale):
        truth, size = limit(truth), limit(size)
        error = 1e-9 * max(abs(truth), size if size < np.inf else 1)
        assert number == truth if np.isinf(truth) else abs(number - truth) <= error, (found, truth)


def laws(size, rare):
    chances = st.sampled_from([1, 2, 3] + rare * [Fraction(1, 10**8), Fraction(1, 10**30)])

    def normalise(weights):
        law = np.array([Fraction(weights.get(index, 0)) for index in range(size)])
        return law / law.sum()

    return st.dictionaries(st.integers(0, size - 1), chances, min_size=1, max_size=3).map(normalise)


@st.composite
def tables(draw, rare=False, rewards=(0, 0, 1, -1, 2, -3), states=4):
    """Sparse models, many of them periodic or multichain. Time passes on every loop."""
    size, actions = draw(st.integers(1, states)), 2

    def grid(elements):
        return np.array([[draw(elements) for _ in range(actions)] for _ in range(size)], object)

    moves, durations = grid(laws(size + 1, rare)), grid(st.integers(0, 3))
    for state, action in np.ndindex(size, actions):
        if moves[state, action, : state + 1].any() or moves[state, action, -1]:
            durations[state, action] = max(1, durations[state, action])
    allowed = grid(st.sampled_from([True, True, True, False])).astype(bool)
    allowed[:, 0] |= ~allowed[:, 1]
    return Table(moves, grid(st.sampled_from(rewards)), durations, allowed, draw(laws(size, rare)))
