"""The Markov chain over cells that the transitions seen so far suggest.

It only steers the effort and serves as a control variate, so it need not be true.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from fvac.arrays import grown
from fvac.estimation.poisson import long_run_shares, relative_values
from fvac.particles.edges import RESTART

_TRAPPED = 100  # the steps from each node of a set, none out of it, that make it a trap
_PRIOR_STEPS = 2  # the weight, beside a node's own steps, of the noise that is usual for its value


@dataclass(frozen=True)
class Model:
    """Each array has one item for each node."""

    visits: np.ndarray  # the steps seen from it
    shares: np.ndarray  # its long-run share of the steps
    x: np.ndarray  # the mean x of those steps,
    y: np.ndarray  # their mean y,
    values: np.ndarray  # and the sum of x − gain · y to come: the solution of Poisson's equation
    noise: np.ndarray  # the standard deviation of the temporal-difference error
    traps: np.ndarray  # a label for each set of nodes that was never left; -1 elsewhere
    gain: float  # the long-run ratio of x to y
    memory: float  # about how much y a chain takes to forget its value
    steady: bool  # whether the rewards are known to be spread evenly over short episodes

    @property
    def rarity(self) -> float:
        """The share of the steps on which x is not 0, or is not y if that is less.

        While it is 0, the pilot searches on. Only a trap can show that x is always y.
        """
        paying, lacking = self.shares @ (self.x != 0), self.shares @ (self.x != self.y)
        return float(min(paying, lacking or (self.traps >= 0).any()))

    @property
    def difficulty(self) -> float:
        """The mean noise, which is the error that one ideally placed step leaves in x.

        The floor keeps rounding from passing for noise in a model that has none.
        """
        signal = min(self.shares @ abs(self.x), self.shares @ abs(self.x - self.y))
        return float(max(self.shares @ self.noise, signal / 100))

    @property
    def ordinary(self) -> bool:
        """Whether plain simulation takes less than three times the steps of the best guide."""
        return self.steady or bool(self.shares @ self.noise**2 < 3 * self.difficulty**2)

    @property
    def windfall(self) -> float:
        """The part of the gain that is due to steps worth over a thousand times the mean."""
        sizes = abs(self.x)
        large = sizes > 1000 * (self.shares @ sizes)
        return float(self.shares @ (sizes * large) / (self.shares @ self.y or np.inf))


def fit(edges: np.ndarray, size: int, work: float, last: Model | None, timed: bool) -> Model:
    """The model over `size` nodes. A large one is solved from the `last`, in about `work`.

    If episodes are `timed`, the cells hide the clock, and so the noise says little.
    """
    source, target, counts = edges["source"], edges["target"], edges["count"]
    visits = np.bincount(source, counts, size)
    ends, traps = _closed_sets(edges, visits)
    totals, pairs = visits + ends, (np.r_[source, :size], np.r_[target, np.full(size, RESTART)])
    moves = csr_array((np.r_[counts, ends] / totals[pairs[0]], pairs), shape=(size, size))
    moves.eliminate_zeros()

    def mean(per_edge: np.ndarray) -> np.ndarray:
        return np.bincount(source, per_edge, size) / totals

    guess = visits if last is None else grown(last.shares, size - len(last.shares))
    shares, x, y = long_run_shares(moves, guess, work), mean(edges["x"]), mean(edges["y"])
    gain = float(shares @ x / (shares @ y)) if y.any() else 0.0
    guess = np.zeros(size) if last is None else grown(last.values, size - len(last.values))
    usual = shares * (tails(shares, shares) > 0.2)
    values = relative_values(moves, x - gain * y, usual / usual.sum(), guess, work)

    variances = np.maximum(mean(_squared_errors(edges, gain, values)), 0)
    noise = _steadied(variances, values, shares, visits)
    changes = shares @ mean(counts * (values[target] - values[source]) ** 2)
    memory = (shares @ y) * (shares @ (values - shares @ values) ** 2) / (changes or np.inf)
    signal = min(shares @ abs(x), shares @ abs(x - y) or np.inf)
    steady = timed and bool(shares @ mean(edges["xx"]) < 10 * signal**2)
    noise = (noise + moves @ noise) / 2  # which smooths the aims
    return Model(visits, shares, x, y, values, noise, traps, gain, memory, steady)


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
    rows = edges["count"].copy(), target.copy(), source.searchsorted(np.arange(size + 1))
    graph = csr_array(rows, shape=(size, size))  # the edges are in order of source
    _, labels = connected_components(graph, connection="strong")
    order = np.argsort(visits, kind="stable")
    least = order[np.unique(labels[order], return_index=True)[1]]
    closed = np.ones(len(least), bool)
    closed[labels[source[labels[source] != labels[target]]]] = False
    trapping = closed & (visits[least] >= _TRAPPED)
    return np.bincount(least[closed], minlength=size), np.where(trapping[labels], labels, -1)


def _squared_errors(edges: np.ndarray, gain: float, values: np.ndarray) -> np.ndarray:
    """Sums of (x − gain · y + the change of value)², exact even if x is y and the gain nearly 1."""
    own = edges["x"] / np.where(edges["y"], edges["y"], np.inf)
    crossed, gap = edges["xy"] - own * edges["yy"], own - gain
    squares = edges["xx"] - own * (edges["xy"] + crossed) + gap * (2 * crossed + gap * edges["yy"])
    change = values[edges["target"]] - values[edges["source"]]
    return squares + change * (2 * (edges["x"] - gain * edges["y"]) + change * edges["count"])


def _steadied(
    variances: np.ndarray, values: np.ndarray, shares: np.ndarray, visits: np.ndarray
) -> np.ndarray:
    """A node left only once or twice shows no noise, though it has some."""
    typical = values * (shares @ np.sqrt(variances)) / (shares @ abs(values) or 1.0)
    return np.sqrt((visits * variances + _PRIOR_STEPS * typical**2) / (visits + _PRIOR_STEPS))
