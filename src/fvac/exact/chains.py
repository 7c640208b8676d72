"""The gain and the bias of a Markov chain with rewards, from every state."""

from typing import NamedTuple

import numpy as np

from fvac.exact.elimination import Elimination
from fvac.exact.process import Chain

TOLERANCE = 2.0**-43  # a sum this small, beside the sizes of its terms, is rounding error
LARGEST = 1e290  # values are held below this, so that their sums stay finite


class Sum(NamedTuple):
    """Sums, and the same sums over the absolute terms, which bound their rounding errors."""

    values: np.ndarray
    scales: np.ndarray


class Analysis:
    """A chain's recurrent classes and what they earn. Results are indexed by state.

    The bias is measured from each class's anchor, and is accurate only if the anchor is visited
    often. `likely` is a guess at such states; where it is wrong the chain is eliminated again.
    """

    def __init__(self, chain: Chain, roots: np.ndarray, likely: np.ndarray | None = None) -> None:
        self.chain = chain
        self._eliminate(roots, likely)
        solver, shares = self.solver, self.shares
        peaks = np.maximum.reduceat(shares, solver.blocks[:-1])
        if (shares[solver.ends] < peaks / 100)[solver.closed].any():
            self._eliminate(roots, self.by_state(shares == peaks.repeat(solver.sizes)))
        states = self.solver.states
        self.rewards, self.durations = chain.rewards[states], chain.durations[states]
        self.times = self._class_sums(self.durations)
        self.timeless = self.times == 0
        self.times[self.timeless] = 1
        self.class_gains = Sum(
            self._class_sums(self.rewards) / self.times,
            self._class_sums(abs(self.rewards)) / self.times,
        )

    def _eliminate(self, roots: np.ndarray, last: np.ndarray | None) -> None:
        self.solver = Elimination(self.chain.moves, roots, last)
        self.shares, _ = self.solver.visits(np.zeros(len(self.solver.states)))

    def _class_sums(self, amounts: np.ndarray) -> np.ndarray:
        return self.solver.sums(self.shares * amounts)[self.solver.closed]

    def by_state(self, by_place: np.ndarray) -> np.ndarray:
        result = np.zeros(len(self.chain.rewards), by_place.dtype)
        result[self.solver.states] = by_place
        return result

    def eventual(self, by_class: np.ndarray) -> np.ndarray:
        """From each state, the mean of a number attached to the class that the chain ends in."""
        if (by_class == by_class[0]).all():
            return np.full(len(self.chain.rewards), by_class[0])
        return self.by_state(self.solver.total(np.zeros(len(self.shares)), by_class))

    def gains(self) -> Sum:
        return Sum(*map(self.eventual, self.class_gains))

    def excess(self, gains: Sum) -> Sum:
        """Each state's reward less the gain over the time that its step takes."""
        _, rewards, durations = self.chain
        return Sum(rewards - gains.values * durations, abs(rewards) + gains.scales * durations)

    def bias(self, gains: Sum) -> Sum:
        """The bias, up to a constant if there is one class."""
        solver = self.solver
        totals = (solver.total(terms[solver.states]) for terms in self.excess(gains))
        values, scales = (self.by_state(total.clip(-LARGEST, LARGEST)) for total in totals)
        if len(solver.anchors) == 1:
            return Sum(values, scales)
        return Sum(values - self.long_run_mean(values), scales + self.long_run_mean(scales))

    def long_run_mean(self, values: np.ndarray) -> np.ndarray:
        weighted = values[self.solver.states] * self.durations
        return self.eventual(self._class_sums(weighted) / self.times)

    def values(self, objective: str) -> np.ndarray:
        """The bias under the average objective, and otherwise the return."""
        gains = self.gains()
        values = self.bias(gains).values
        values -= self.long_run_mean(values)
        if objective == "average":
            return values
        endless = abs(gains.values) > TOLERANCE * gains.scales
        return np.where(endless, np.copysign(np.inf, gains.values), values)

    def start_value(self, objective: str, start: np.ndarray) -> float:
        """The gain under the average objective, and otherwise the return, from the law `start`."""
        gains = self.gains()
        gain, scale = start @ gains.values, start @ gains.scales
        if objective == "average":
            return float(gain)
        if abs(gain) > TOLERANCE * scale:
            return float(np.copysign(np.inf, gain))
        values = self.bias(gains).values
        return float(start @ (values - self.long_run_mean(values)))
