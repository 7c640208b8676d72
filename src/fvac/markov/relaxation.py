"""A solver for chains whose restarts are too rare to measure the bias from, or that are large.

A small chain is solved by elimination. That could fill a large one in, so it gets symmetric
Gauss-Seidel sweeps from a guess instead. Both keep the relative accuracy of rare states.
"""

import numpy as np
from scipy.sparse import csr_array

from fvac.jit import kernel
from fvac.markov.leaky import LeakyChain
from fvac.markov.restarting import RestartingChain

_TINY = 1e-280
_TOLERANCE, _FEWEST_SWEEPS = 1e-4, 50
_UNUSUAL = 0.2  # the share of the steps, in the rarest states, that the bias is not centred on


class Centred:
    """The bias has the mean 0 over the usual states. Sweeps read about `work` entries at most."""

    def __init__(
        self, chain: RestartingChain, *, visits: np.ndarray, bias: np.ndarray, work: float
    ) -> None:
        self.first_visits, self.first_bias = visits, bias
        self.work = work
        self.start = int(chain.start.argmax())
        self.moves = _with_restarts(chain)
        self.rows = np.arange(len(chain.start)).repeat(np.diff(self.moves.indptr))

    def visits(self) -> np.ndarray:
        """They sum to 1."""
        none = np.zeros(len(self.first_visits))
        if _is_small(self.moves):
            shares = self._ending_at(self.start).occupancy(np.eye(1, len(none), self.start)[0])
            shares /= shares.sum()
        else:
            shares = self._relaxed(self.moves.T.tocsr(), self.first_visits + _TINY, none, none)
        return np.maximum(shares, _TINY)

    def bias(self, excess: np.ndarray, visits: np.ndarray) -> np.ndarray:
        usual = visits * (tails(visits) > _UNUSUAL)
        centre = usual / usual.sum()
        if not _is_small(self.moves):
            return self._relaxed(self.moves, self.first_bias.copy(), excess, centre)
        anchor = int(centre.argmax())
        bias = self._ending_at(anchor).values(excess)
        bias[anchor] = 0
        return bias - centre @ bias

    def _ending_at(self, state: int) -> LeakyChain:
        moves = self.moves
        ending = moves.indices == state
        leaks = np.bincount(self.rows, moves.data * ending)
        return LeakyChain(moves.indptr, moves.indices, moves.data * ~ending, leaks)

    def _relaxed(
        self, matrix: csr_array, solution: np.ndarray, constants: np.ndarray, centre: np.ndarray
    ) -> np.ndarray:
        leaving = np.bincount(self.rows, self.moves.data * (self.moves.indices != self.rows))
        sweeps = max(_FEWEST_SWEEPS, int(self.work / matrix.nnz))
        rows = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data
        _relax(*rows, leaving, constants, solution, centre, sweeps)
        return solution


def tails(shares: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
    """For each state, the total share of those that are no commoner, or no later in `order`."""
    ranks = np.argsort(shares if order is None else order, kind="stable")
    total = np.empty(len(shares))
    total[ranks] = np.cumsum(shares[ranks])
    return total


def _with_restarts(chain: RestartingChain) -> csr_array:
    size = len(chain.start)
    sources, targets = np.flatnonzero(chain.restarts), np.flatnonzero(chain.start)
    rows = np.r_[np.arange(size).repeat(np.diff(chain.indptr)), sources.repeat(len(targets))]
    columns = np.r_[chain.indices, np.tile(targets, len(sources))]
    data = np.r_[chain.data, np.outer(chain.restarts[sources], chain.start[targets]).ravel()]
    return csr_array((data, (rows, columns)), shape=(size, size))


def _is_small(moves: csr_array) -> bool:
    """Few entries, or as few in each row as a line of states has."""
    return moves.nnz <= 2000 or moves.nnz <= min(3 * moves.shape[0], 20_000)


@kernel
def _relax(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    leaving: np.ndarray,
    constants: np.ndarray,
    solution: np.ndarray,
    centre: np.ndarray,
    sweeps: int,
) -> None:
    """Improve a solution of s = constants + P s, of mean 0 under `centre`, or else of sum 1."""
    size = len(solution)
    is_law = not centre.any()
    before = solution.copy()
    for _ in range(sweeps):
        for turn in range(2 * size):
            row = turn if turn < size else 2 * size - 1 - turn
            if leaving[row]:
                total = constants[row]
                for entry in range(indptr[row], indptr[row + 1]):
                    column = np.uint64(indices[np.uint64(entry)])
                    total += data[np.uint64(entry)] * solution[column] * (column != row)
                solution[row] = total / leaving[row]
        level, usual = 0.0, _TINY
        for row in range(size):
            level += solution[row] * (1.0 if is_law else centre[row])
            usual += abs(solution[row]) * centre[row]
        settled = True
        for row in range(size):
            solution[row] = solution[row] / level if is_law else solution[row] - level
            settled &= abs(solution[row] - before[row]) <= _TOLERANCE * (abs(before[row]) + usual)
            before[row] = solution[row]
        if settled:
            return
