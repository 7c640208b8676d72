"""The Markov chain over cells that the transitions seen so far suggest.

It only steers the effort and serves as a control variate, so it need not be true, nor solved
exactly. Gauss-Seidel sweeps keep the relative accuracy of tiny numbers, and cause no fill-in.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from fvac.jit import kernel
from fvac.particles.edges import RESTART
from fvac.particles.engine import grown

_TINY = 1e-280
_TOLERANCE, _FEWEST_SWEEPS = 1e-4, 50
_TRAPPED = 100  # the steps from each node of a set, none out of it, that make it a trap
_PRIOR_STEPS = 2  # the weight, beside a node's own steps, of the noise that is usual for its value


@dataclass(frozen=True)
class Model:
    """Each array has one item for each node."""

    visits: np.ndarray  # the steps seen from it
    shares: np.ndarray  # its long-run share of the steps
    values: np.ndarray  # the sum of x − gain · y to come: the solution of Poisson's equation
    noise: np.ndarray  # the standard deviation of the temporal-difference error
    traps: np.ndarray  # a label for each set of nodes that was never left; -1 elsewhere
    gain: float  # the long-run ratio of x to y
    rarity: float  # the share of the steps on which x is not as usual; 0 if it always is


def fit(edges: np.ndarray, size: int, work: float, last: Model | None) -> Model:
    """The model over `size` nodes. The sweeps start from the `last`, and read `work` edges."""
    source, target = edges["source"], edges["target"]
    visits = np.bincount(source, edges["count"], size)
    ends, traps = _closed_sets(edges, visits)
    totals = visits + ends
    pairs = np.r_[source, :size], np.r_[target, np.full(size, RESTART)]
    moves = csr_array((np.r_[edges["count"], ends] / totals[pairs[0]], pairs), shape=(size, size))
    leaving = np.bincount(pairs[0], np.r_[edges["count"], ends] * np.not_equal(*pairs)) / totals
    sweeps = max(_FEWEST_SWEEPS, int(work / moves.nnz))

    def mean(per_edge: np.ndarray) -> np.ndarray:
        return np.bincount(source, per_edge, size) / totals

    shares = visits + _TINY if last is None else grown(last.shares, size - len(last.shares))
    back = moves.T.tocsr()
    _relax(back.indptr, back.indices, back.data, leaving, 0 * shares, shares, 0 * shares, sweeps)
    shares = np.maximum(shares, _TINY)
    x, y = mean(edges["x"]), mean(edges["y"])
    gain = float(shares @ x / (shares @ y)) if y.any() else 0.0

    values = np.zeros(size) if last is None else grown(last.values, size - len(last.values))
    usual = shares * (tails(shares, shares) > 0.2)
    usual /= usual.sum()
    _relax(moves.indptr, moves.indices, moves.data, leaving, x - gain * y, values, usual, sweeps)

    change = values[target] - values[source]
    squares = edges["xx"] - 2 * gain * edges["xy"] + gain**2 * edges["yy"]
    squares += change * (2 * (edges["x"] - gain * edges["y"]) + change * edges["count"])
    noise = _steadied(np.maximum(mean(squares), 0), values, shares, visits)
    paying = float(shares @ (x != 0))
    rarity = min(paying, float(shares @ (x != y)) or paying)
    noise = (noise + moves @ noise) / 2
    return Model(visits, shares, values, noise, traps, gain, rarity)


def tails(shares: np.ndarray, order: np.ndarray) -> np.ndarray:
    """For each node, the total share of those that come no later in `order`."""
    ranks, total = np.argsort(order, kind="stable"), np.empty(len(shares))
    total[ranks] = np.cumsum(shares[ranks])
    return total


def _closed_sets(edges: np.ndarray, visits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least visited node of each set that was never left, and the labels of the traps.

    The model gives each such node one step to the restart, so that it has one long run.
    """
    source, target, size = edges["source"], edges["target"], len(visits)
    graph = csr_array((edges["count"], (source, target)), shape=(size, size))
    _, labels = connected_components(graph, connection="strong")
    order = np.argsort(visits, kind="stable")
    least = order[np.unique(labels[order], return_index=True)[1]]
    closed = np.ones(len(least), bool)
    closed[labels[source[labels[source] != labels[target]]]] = False
    trapping = closed & (visits[least] >= _TRAPPED)
    return np.bincount(least[closed], minlength=size), np.where(trapping[labels], labels, -1)


def _steadied(
    variances: np.ndarray, values: np.ndarray, shares: np.ndarray, visits: np.ndarray
) -> np.ndarray:
    """A node left only once or twice shows no noise, though it has some."""
    typical = values * (shares @ np.sqrt(variances)) / (shares @ abs(values) or 1.0)
    return np.sqrt((visits * variances + _PRIOR_STEPS * typical**2) / (visits + _PRIOR_STEPS))


@kernel
def _relax(
    starts: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
    leaving: np.ndarray,
    constants: np.ndarray,
    solution: np.ndarray,
    centre: np.ndarray,
    sweeps: int,
) -> None:
    """Improve a solution of s = constants + P s, of mean 0 under `centre`, or else of sum 1."""
    size, summing, before = len(solution), not centre.any(), solution.copy()
    for _ in range(sweeps):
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
