"""Linear systems of a chain that ends, solved from either side on one set of factors."""

import numpy as np

from fvac.markov.elimination import Elimination
from fvac.markov.process import Graph, with_end


class LeakyChain:
    """The chain with CSR rows P that ends in state s with probability `leaks[s]`.

    It must be sure to end from every state. Self-loops may be given or left out.
    """

    def __init__(
        self, indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, leaks: np.ndarray
    ) -> None:
        size = len(leaks)
        rows = Graph(indptr, indices, data)
        moves = with_end(rows, going_on=np.ones(size), ends=leaks, restart=np.zeros(size))
        self._solver = Elimination(moves, np.arange(size + 1))

    def values(self, rewards: np.ndarray) -> np.ndarray:
        """The mean total reward from each state: x = rewards + P x."""
        return self._solver.by_state(self._solver.total(self._by_place(rewards)))[:-1]

    def occupancy(self, start: np.ndarray) -> np.ndarray:
        """The mean number of steps from each state: x = start + x P."""
        shares, steps = self._solver.visits(self._by_place(start))
        return self._solver.by_state(shares * steps.repeat(self._solver.sizes))[:-1]

    def _by_place(self, by_state: np.ndarray) -> np.ndarray:
        return np.append(by_state, 0.0)[self._solver.states]
