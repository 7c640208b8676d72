"""The value of the chain that the samples give, and how far it may be off.

To first order, an error in the step from state s changes the value by

    occupancy(s) · the mean, over that error, of the TD error δ.

The replicates give the variance of each such term, and states are sampled independently. What has
not been explored is bounded in the same way, by its flux times the span of the bias.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from fvac.estimation.nodes import RESTART
from fvac.estimation.tabular.table import PROBED, REPLICATES
from fvac.markov.chains import Analysis
from fvac.markov.process import Chain, Graph
from fvac.models.quantities import Quantity

MAX_OPERATIONS = 1e10  # of an elimination: a few seconds
_SMALLEST_CLASS = 10  # states; fewer, with a way out to the unexplored, are taken for a dead end
_ROUNDING = 1e-15
_LARGEST_ELASTICITY = 4  # of a long-run ratio in one state's step (O'Cinneide, 1993)
_UNSEEN = 0.5  # of one trial, in each box, may have an outcome that no trial had


@dataclass(frozen=True)
class Moves:
    """The samples, by pair of nodes. Means are by replicate, and weighed by their probability."""

    sources: np.ndarray
    targets: np.ndarray
    probabilities: np.ndarray  # (pairs, REPLICATES), as are the next two
    numerators: np.ndarray
    denominators: np.ndarray
    deviations: (
        np.ndarray
    )  # (pairs, 2): about the mean absolute ones of both amounts, within a pair
    unsampled: np.ndarray  # the probability that probes suggest, if no sample has met the pair


def sampled_moves(entries: np.ndarray, states: np.ndarray) -> Moves:
    """A move that only probes have met keeps their guess, which shrinks as samples miss it."""
    size, columns = len(states), entries["action"] % (REPLICATES + 1)
    keys, pairs = np.unique(
        entries["source"] * np.int64(size) + entries["target"], return_inverse=True
    )
    sources, targets = np.divmod(keys, size)
    weights, numerators, denominators = sums = np.zeros((3, len(keys), REPLICATES + 1))
    weights[pairs, columns] = entries["weight"]
    numerators[pairs, columns] = entries["weight"] * entries["reward"]
    denominators[pairs, columns] = entries["weight"] * entries["time"]
    sampled = columns != PROBED
    deviations = np.zeros((len(keys), 2))
    totals = np.bincount(pairs, entries["weight"] * sampled, len(keys))
    for column, squares in enumerate(("reward_reward", "time_time")):
        scale = entries["scale"] if squares == "reward_reward" else 1.0
        spread = scale * np.sqrt(entries[squares] * entries["weight"]) * sampled
        deviation = np.bincount(pairs, spread, len(keys))
        mean = abs(sums[1 + column, :, :PROBED].sum(axis=1))
        deviations[:, column] = np.minimum(deviation, 2 * mean) / np.where(totals, totals, 1)

    unsampled = np.where(totals == 0, weights[:, PROBED], 0)
    cycles = np.maximum(states["cycles"][sources], 1)
    guess = np.where(totals == 0, states["cycle"][sources] * cycles / (1 + cycles), 0) / cycles
    sums = sums[..., :PROBED] + guess[:, None] * sums[..., PROBED:]
    by_state = np.array([np.bincount(sources, column, size) for column in sums[0].T]).T
    probabilities, numerators, denominators = sums / by_state[sources]
    return Moves(sources, targets, probabilities, numerators, denominators, deviations, unsampled)


class Solution:
    """Of the chain over the explored states. Arrays are by node."""

    def __init__(self, moves: Moves, states: np.ndarray, quantity: Quantity) -> None:
        self.moves, self.states, self.size = moves, states, len(states)
        self.quantity = quantity
        self.probabilities = moves.probabilities.mean(axis=1)
        self.numerators = self._by_source(moves.numerators.mean(axis=1))
        self.denominators = self._by_source(moves.denominators.mean(axis=1))
        self.targets = self._closed_targets()
        self.analysis = analysis = self._analyse(self.probabilities, self.numerators)
        solver = analysis.solver
        shares, weights = solver.visits(np.eye(1, self.size, RESTART)[0][solver.states])
        self.recurrent = analysis.recurrent()
        # Steps for each step in the long run or, for a transient state, in all.
        self.visits = solver.by_state(shares * weights.repeat(solver.sizes))
        times = solver.sums(shares * self.denominators[solver.states])
        self.timeless = bool(analysis.timeless.any())
        per_time = np.where(solver.closed & (times > 0), 1 / np.where(times, times, 1), 1)
        self.occupancy = self.visits * solver.by_state(per_time.repeat(solver.sizes))
        self.value = float(analysis.gains.values[RESTART])
        self.scale = float(analysis.gains.scales[RESTART])
        self.met = bool(abs(moves.numerators).any())

    @cached_property
    def flux(self) -> np.ndarray:
        """The visits, with those to the unexplored states that would follow."""
        inflow = self.visits[self.moves.sources] * self.probabilities
        entering = np.bincount(self.moves.targets, inflow, self.size)
        return np.where(self.states["generation"] > 0, self.visits, entering)

    @cached_property
    def unexplored(self) -> np.ndarray:
        """The probability that a step from the node leads where nothing is known."""
        beyond = self.states["generation"][self.moves.targets] == 0
        return self.states["unexplored"] + self._by_source(self.probabilities * beyond)

    @cached_property
    def worth(self) -> np.ndarray:
        """The most that such a step could change the value, if it leads to nothing more extreme."""
        moves, bias = self.moves, self.analysis.bias.values[self.recurrent]
        payment = abs(moves.numerators.mean(axis=1) / self.probabilities).max()
        gains = self.analysis.gains.values
        rate = abs(self.numerators / np.where(self.denominators, self.denominators, np.inf)).max()
        return np.where(self.recurrent, np.ptp(bias) + payment, np.ptp(gains) + rate)

    @cached_property
    def relevant(self) -> np.ndarray:
        """Whether an unseen outcome of the node's step could matter."""
        return self.occupancy * self.worth > self.scale / 100

    @cached_property
    def missing(self) -> float:
        """If the chain restarts only because it runs into the unexplored, all is still to come."""
        moves = self.moves
        restarts = self.visits[moves.sources] * self.probabilities * (self.targets == RESTART)
        restarts *= self.recurrent[moves.sources]
        forced = restarts @ (moves.targets != RESTART) / (restarts.sum() or 1)
        return float((self.occupancy * self.worth) @ self.unexplored + forced * self.scale)

    @cached_property
    def errors(self) -> "Errors":
        moves, analysis, states = self.moves, self.analysis, self.states
        sources, recurrent = moves.sources, self.recurrent[moves.sources]
        gains, bias = analysis.gains.values, analysis.bias.values
        levels = np.where(recurrent, bias[self.targets], gains[self.targets])
        own_levels = np.where(recurrent, bias[sources], gains[sources])
        earned = moves.numerators - gains[sources, None] * moves.denominators
        terms = earned * recurrent[:, None] + moves.probabilities * (levels - own_levels)[:, None]
        means = np.array([self._by_source(column) for column in terms.T])
        deviations = self.occupancy * means.std(axis=0, ddof=1) / np.sqrt(REPLICATES)

        within = (moves.deviations[:, 0] + abs(gains[sources]) * moves.deviations[:, 1]) * recurrent
        sizes = abs(terms.mean(axis=1))
        influence = self.occupancy * self._by_source(sizes + self.probabilities * within)
        each = sizes / self.probabilities
        # A probe gives a tile's probability, but only one example of its amounts.
        amounts = (abs(moves.numerators) + abs(gains[sources, None] * moves.denominators)).mean(1)
        guessed = np.where(states["is_tiled"][sources], amounts * recurrent, sizes)
        guessed *= moves.unsampled / self.probabilities
        guesses = self.occupancy * self._by_source(guessed)
        influence = influence + guesses

        # In a deep well, the bias has lost its differences to rounding. A bound stands in.
        rounding = _ROUNDING * abs(own_levels) * self.probabilities * (self.targets != sources)
        ceiling = _LARGEST_ELASTICITY * self.scale
        lost = self.occupancy * self._by_source(rounding) > self.scale / 100
        relative = np.zeros(self.size)
        spread = moves.probabilities.std(axis=1, ddof=1) / self.probabilities / np.sqrt(REPLICATES)
        np.maximum.at(relative, sources, spread)
        deviations = np.where(lost, ceiling * relative, deviations)
        influence = np.where(lost, ceiling, influence)

        largest = np.zeros(self.size)
        np.maximum.at(largest, sources, each * ~lost[sources])
        trials = REPLICATES * np.maximum(states["cycles"], 1)
        allowance = _UNSEEN * influence * states["is_random"] / trials
        blur = self.occupancy @ (states["blur"] * largest)
        return Errors(deviations, allowance, influence, float(blur + guesses @ ~lost))

    def time_shares(self, replicate: int | None = None) -> np.ndarray:
        """With a replicate, those of a chain that is halfway from the mean to it."""
        if replicate is None:
            return self.occupancy * self.denominators * self.recurrent
        moves = self.moves

        def halfway(by_replicate: np.ndarray) -> np.ndarray:
            return (by_replicate + by_replicate.mean(axis=1, keepdims=True))[:, [replicate]] / 2

        one = replace(
            moves,
            probabilities=halfway(moves.probabilities),
            numerators=halfway(moves.numerators),
            denominators=halfway(moves.denominators),
        )
        return Solution(one, self.states, self.quantity).time_shares()

    def _by_source(self, by_pair: np.ndarray) -> np.ndarray:
        return np.bincount(self.moves.sources, by_pair, self.size)

    def _closed_targets(self) -> np.ndarray:
        """Where each move goes in a chain without the unexplored states.

        A move to one of them restarts, unless that would be the only way out of a large class.
        Then it stays where it is, which keeps the class closed.
        """
        sources, targets = self.moves.sources, self.moves.targets
        known = self.states["generation"][targets] > 0
        shape = self.size, self.size
        graph = csr_array((np.ones(known.sum()), (sources[known], targets[known])), shape)
        count, labels = connected_components(graph, connection="strong")
        leaving = known & (labels[sources] != labels[targets])
        closed = np.bincount(labels[sources[leaving]], minlength=count) == 0
        keeps = closed & (np.bincount(labels) >= _SMALLEST_CLASS)
        if self.quantity.is_per_episode:  # one that can neither end nor earn may as well end
            idle = np.bincount(labels, abs(self.numerators) + self.denominators) == 0
            stuck = (closed & idle & (labels[RESTART] != np.arange(count)))[labels]
            self.denominators = self.denominators + stuck * self.denominators.any()
            return np.where(known & ~stuck[sources], targets, RESTART)
        if self.quantity.stops_at_event:
            keeps[labels[RESTART]] = False
        return np.where(known, targets, np.where(keeps[labels[sources]], sources, RESTART))

    def _analyse(self, probabilities: np.ndarray, numerators: np.ndarray) -> Analysis:
        sources = self.moves.sources
        moving = sources != self.targets
        indptr = sources[moving].searchsorted(np.arange(self.size + 1))
        graph = Graph(indptr, self.targets[moving], probabilities[moving])
        likely = np.arange(self.size) == self.states["flux"][1:].argmax() + 1
        chain = Chain(graph, numerators, self.denominators)
        return Analysis(chain, np.array([RESTART]), likely, most_operations=MAX_OPERATIONS)


@dataclass(frozen=True)
class Errors:
    """What each node's samples leave in the value."""

    deviations: np.ndarray  # standard errors, from the replicates
    allowance: np.ndarray  # and for what the replicates may all have missed
    influence: np.ndarray  # the change for a relative error of 1 in the node's step
    shared: float  # what rounding and guesses leave; they may all err the same way

    @property
    def total(self) -> float:
        return _norm(np.r_[self.deviations, self.allowance, self.shared])

    @property
    def freedom(self) -> float:
        """Of the total, by Satterthwaite's rule."""
        shares = (self.deviations / (self.total or 1)) ** 2
        return (REPLICATES - 1) / max(float(shares @ shares), 1e-6)

    @property
    def curvature(self) -> float:
        """The second-order term. It is large if a long route's errors multiply."""
        sizes = np.maximum(self.influence, self.deviations)
        return float(self.deviations @ (self.deviations / np.where(sizes, sizes, 1)))


def _norm(values: np.ndarray) -> float:
    largest = abs(values).max()
    return float(largest * np.linalg.norm(values / largest)) if largest else 0.0
