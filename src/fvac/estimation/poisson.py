"""The long run of a sparse chain whose every node leads to the restart, to relative accuracy.

A small chain is solved exactly. Elimination could fill a large one in, so that gets Gauss-Seidel
sweeps from the last solution instead.
"""

import numpy as np
from scipy.sparse import csr_array

from fvac.jit import kernel
from fvac.markov.leaky import LeakyChain
from fvac.particles.edges import RESTART

_TINY = 1e-280
_TOLERANCE, _FEWEST_SWEEPS = 1e-4, 50


def long_run_shares(moves: csr_array, guess: np.ndarray, work: float) -> np.ndarray:
    """The stationary law. Sweeps read about `work` entries at most."""
    if _is_small(moves):
        shares = _ending_at(moves, RESTART).occupancy(np.eye(1, len(guess), RESTART)[0])
        return np.maximum(shares / shares.sum(), _TINY)
    back, shares, none = moves.T.tocsr(), guess + _TINY, np.zeros(len(guess))
    _relax(back.indptr, back.indices, back.data, _leaving(moves), none, shares, none, work)
    return np.maximum(shares, _TINY)


def relative_values(
    moves: csr_array, excess: np.ndarray, centre: np.ndarray, guess: np.ndarray, work: float
) -> np.ndarray:
    """The solution of h = excess + P h whose mean under `centre` is 0."""
    if _is_small(moves):
        values = _ending_at(moves, int(centre.argmax())).values(excess)
        values[centre.argmax()] = 0
        return values - centre @ values
    values = guess.copy()
    _relax(moves.indptr, moves.indices, moves.data, _leaving(moves), excess, values, centre, work)
    return values


def _is_small(moves: csr_array) -> bool:
    """Few entries, or as few in each row as a line of cells has."""
    return moves.nnz <= 2000 or moves.nnz <= min(3 * moves.shape[0], 20_000)


def _ending_at(moves: csr_array, node: int) -> LeakyChain:
    ending = moves.indices == node
    leaks = np.bincount(_rows(moves), moves.data * ending)
    return LeakyChain(moves.indptr, moves.indices, moves.data * ~ending, leaks)


def _leaving(moves: csr_array) -> np.ndarray:
    rows = _rows(moves)
    return np.bincount(rows, moves.data * (moves.indices != rows))


def _rows(moves: csr_array) -> np.ndarray:
    return np.arange(moves.shape[0]).repeat(np.diff(moves.indptr))


@kernel
def _relax(
    starts: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
    leaving: np.ndarray,
    constants: np.ndarray,
    solution: np.ndarray,
    centre: np.ndarray,
    work: float,
) -> None:
    """Improve a solution of s = constants + P s, of mean 0 under `centre`, or else of sum 1."""
    size, summing, before = len(solution), not centre.any(), solution.copy()
    for _ in range(max(_FEWEST_SWEEPS, int(work / len(entries)))):
        for turn in range(2 * size):
            row = turn if turn < size else 2 * size - 1 - turn
            if leaving[row]:
                total = constants[row]
                for entry in range(starts[row], starts[row + 1]):
                    column = np.uint64(columns[np.uint64(entry)])
                    total += entries[np.uint64(entry)] * solution[column] * (column != row)
                solution[row] = total / leaving[row]
        level, usual, settled = 0.0, _TINY, True
        for row in range(size):
            level += solution[row] * (1.0 if summing else centre[row])
            usual += abs(solution[row]) * centre[row]
        for row in range(size):
            solution[row] = solution[row] / level if summing else solution[row] - level
            settled &= abs(solution[row] - before[row]) <= _TOLERANCE * (abs(before[row]) + usual)
            before[row] = solution[row]
        if settled:
            return
