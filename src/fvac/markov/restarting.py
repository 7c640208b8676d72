"""The evaluation of a Markov reward chain that restarts, and so has a single long run.

    occupancy:  π = π P,  with π · times = 1
    gain:       g = π · rewards
    bias:       h = rewards − g · times + P h    (Poisson's equation; Puterman, 1994, chapter 8)

Learners and estimators both evaluate their empirical models here.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from fvac.markov.leaky import LeakyChain


class RestartingChain(NamedTuple):
    """From every state it must be sure to restart."""

    indptr: np.ndarray  # the moves other than restarts, as in CSR
    indices: np.ndarray
    data: np.ndarray
    restarts: np.ndarray  # by state: the probability of drawing the next one from `start`
    start: np.ndarray
    rewards: np.ndarray  # by state: the means of a step from there
    times: np.ndarray


class ChainEvaluation(NamedTuple):
    occupancy: np.ndarray  # by state: the steps from there for each unit of time
    gain: float
    bias: np.ndarray


class Solver(Protocol):
    def visits(self) -> np.ndarray:
        """The stationary law, up to a factor."""

    def bias(self, excess: np.ndarray, visits: np.ndarray) -> np.ndarray:
        """A solution of h = excess + P h. Solvers differ in the constant that they add."""


class UntilRestart:
    """One exact elimination serves both equations. A restart has the bias 0."""

    def __init__(self, chain: RestartingChain) -> None:
        self.start = chain.start
        self.cycle = LeakyChain(chain.indptr, chain.indices, chain.data, chain.restarts)

    def visits(self) -> np.ndarray:
        return self.cycle.occupancy(self.start)

    def bias(self, excess: np.ndarray, visits: np.ndarray) -> np.ndarray:
        return self.cycle.values(excess)


def evaluate_chain(
    chain: RestartingChain, solver: Callable[[RestartingChain], Solver] = UntilRestart
) -> ChainEvaluation:
    equations = solver(chain)
    visits = equations.visits()
    time = float((chain.times * visits).sum()) or 1.0  # nothing that takes time has been reached
    gain = float((chain.rewards * visits).sum()) / time
    bias = equations.bias(chain.rewards - gain * chain.times, visits)
    return ChainEvaluation(visits / time, gain, bias)
