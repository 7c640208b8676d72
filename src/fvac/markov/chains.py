"""The gain and the bias of a Markov chain with rewards, from every state."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fvac.errors import FvacError
from fvac.markov.elimination import Elimination
from fvac.markov.fill import MAX_OPERATIONS
from fvac.markov.objective import Objective
from fvac.markov.process import Chain, Graph

TOLERANCE = 2.0**-44  # a sum this small, beside the sizes of its terms, is rounding error
LARGEST = 1e290  # a bias is held below this, so that sums of biases stay finite
SMALLEST = 1e-300  # below this, floats begin to lose precision
TIMELESS_GAIN = -1e150  # a class in which no time passes is worse than any other
WELL_DEPTH = 1e5  # a state this many steps from an anchor, on average, lies in a well
MAX_WELLS = 8  # each costs another elimination
MAX_ANCHOR_RARITY = 100  # an anchor visited this many times less than another state is replaced


class Sum(NamedTuple):
    """Sums, and the same sums over the absolute terms, which bound their rounding errors."""

    values: np.ndarray
    scales: np.ndarray

    def signs(self) -> np.ndarray:
        return np.sign(self.values) * (abs(self.values) > TOLERANCE * self.scales)

    def minus(self, index: int | np.integer) -> "Sum":
        return Sum(self.values - self.values[index], self.scales + self.scales[index])


class Analysis:
    """A chain's recurrent classes and what they earn. Results are indexed by state.

    The bias is measured from each class's anchor, and is accurate only if the anchor is visited
    often. `likely` is a guess at such states; where it is wrong the chain is eliminated again.
    """

    def __init__(
        self,
        chain: Chain,
        roots: np.ndarray,
        likely: np.ndarray | None = None,
        most_operations: float = MAX_OPERATIONS,
    ) -> None:
        self.chain = chain
        solver, shares = _eliminate(chain, roots, likely, most_operations)
        peaks = np.maximum.reduceat(shares, solver.blocks[:-1])
        rare = shares[solver.ends] < peaks / MAX_ANCHOR_RARITY
        if rare[solver.closed].any():
            likely = solver.by_state(shares == peaks.repeat(solver.sizes))
            solver, shares = _eliminate(chain, roots, likely, most_operations)
        self.solver = solver
        self._shares = shares
        self.anchored = solver.by_state(np.zeros(len(shares), bool))
        self.anchored[solver.states[solver.anchors]] = True
        times = self._per_step(chain.durations)
        self.timeless = times == 0
        self._times = np.where(self.timeless, 1, times)
        self.class_rewards = Sum(self._per_step(chain.rewards), self._per_step(abs(chain.rewards)))
        self.class_gains = Sum(
            np.where(self.timeless, TIMELESS_GAIN, self.class_rewards.values / self._times),
            np.where(self.timeless, -TIMELESS_GAIN, self.class_rewards.scales / self._times),
        )
        self.gains = Sum(*map(self._eventual, self.class_gains))

    @cached_property
    def excess(self) -> Sum:
        return excess(self.chain.rewards, self.chain.durations, self.gains)

    @cached_property
    def bias(self) -> Sum:
        """The bias, up to a constant if there is one class."""
        values, scales = (_total(self.solver, terms) for terms in self.excess)
        if len(self.timeless) == 1:
            return Sum(values, scales)
        return Sum(values - self._long_run_mean(values), scales + self._long_run_mean(scales))

    def shortfalls(self) -> Sum:
        """The gains less the best class's gain: they show a risk too small to change a gain."""
        gaps = self.class_gains.minus(self.class_gains.values.argmax())
        return Sum(*(self._eventual(terms * abs(gaps.signs())) for terms in gaps))

    def recurrent(self, classes: np.ndarray | bool = True) -> np.ndarray:
        """The mask of the states in these classes."""
        blocks = self.solver.closed.copy()
        blocks[self.solver.closed] = classes
        return self.solver.by_state(blocks.repeat(self.solver.sizes))

    def from_wells(self, values: Sum, terms: Sum) -> Iterator[Sum]:
        """`values`, which sum `terms` along the chain, measured from the bottom of each well.

        In a well that takes 1e30 steps to leave, the values agree to 30 digits. Their differences,
        which decide the best actions, must be summed afresh, up to the return to the bottom.
        """
        for bottom, solver in self._wells:
            if values.scales[bottom] < LARGEST:
                finals = values.minus(bottom)
                finals.scales[bottom] = 0
                yield Sum(
                    _total(solver, terms.values, finals.values),
                    _total(solver, terms.scales, finals.scales),
                )

    def values(self, objective: Objective) -> np.ndarray:
        """The bias under the average objective (NaN if time may stop), and otherwise the return."""
        bias = self._centred_bias()
        if objective.is_average:
            return np.where(self._eventual(self.timeless.astype(float)), np.nan, bias)
        return np.where(self.gains.signs(), np.copysign(np.inf, self.gains.values), bias)

    def start_value(self, objective: Objective, start: np.ndarray) -> float:
        """The gain under the average objective, and otherwise the return, from the law `start`."""
        gain = Sum(start @ self.gains.values, start @ self.gains.scales)
        if not objective.is_average:
            if gain.signs():
                return float(gain.values * np.inf)
            return mean(start, self._centred_bias())
        if start @ self._eventual(self.timeless.astype(float)):
            raise time_stops(self.solver, self.timeless)
        return float(gain.values)

    @cached_property
    def _wells(self) -> list[tuple[np.integer, Elimination]]:
        """The bottom of each well, with the chain that stops there and at the anchors."""
        moves = self.chain.moves
        ones = np.ones(len(self.anchored))
        deep = _total(self.solver, ones) > WELL_DEPTH
        wells: list[tuple[np.integer, Elimination]] = []
        while deep.any() and len(wells) < MAX_WELLS:
            solver = wells[-1][1] if wells else _stopping(moves, self.anchored)
            shares, steps = solver.visits(deep[solver.states])
            visits = solver.by_state(shares * steps.clip(0, LARGEST).repeat(solver.sizes))
            bottom = np.where(deep, visits, -1).argmax()
            stops = self.anchored.copy()
            stops[bottom] = True
            wells.append((bottom, _stopping(moves, stops)))
            deep &= _total(wells[-1][1], ones) > WELL_DEPTH
        return wells

    def _centred_bias(self) -> np.ndarray:
        bias = self.bias.values
        centred = bias - self._long_run_mean(bias) if len(self.timeless) == 1 else bias
        return np.where(abs(bias) < LARGEST / 2, centred, np.copysign(np.inf, bias))

    def _long_run_mean(self, values: np.ndarray) -> np.ndarray:
        return self._eventual(self._per_step(values * self.chain.durations) / self._times)

    def _per_step(self, amounts: np.ndarray) -> np.ndarray:
        """The long-run mean in each class."""
        return self.solver.sums(self._shares * amounts[self.solver.states])[self.solver.closed]

    def _eventual(self, by_class: np.ndarray) -> np.ndarray:
        """From each state, the mean of a number attached to the class that the chain ends in."""
        if (by_class == by_class[0]).all():
            return np.full(len(self.anchored), by_class[0])
        nothing = np.zeros(len(self._shares))
        return self.solver.by_state(self.solver.total(nothing, by_class, least=1 / LARGEST))


def excess(rewards: np.ndarray, durations: np.ndarray, gains: Sum) -> Sum:
    """Each reward, by state or by state and action, less the gain over the time that it takes."""
    values, scales = ((durations.T * terms).T for terms in gains)
    return Sum(rewards - values, abs(rewards) + scales)


def mean(law: np.ndarray, values: np.ndarray) -> float:
    """The mean of `values`, which may be infinite where `law` is 0."""
    return float(law[law > 0] @ values[law > 0])


def time_stops(solver: Elimination, classes: np.ndarray) -> FvacError:
    state = solver.states[solver.blocks[:-1][solver.closed][classes]].min()
    return FvacError(
        f"There is no long-run reward per unit of time: from state {state}, "
        "steps of duration 0 can go on for ever."
    )


def _eliminate(
    chain: Chain, roots: np.ndarray, last: np.ndarray | None, most_operations: float
) -> tuple[Elimination, np.ndarray]:
    solver = Elimination(chain.moves, roots, last, most_operations)
    return solver, solver.visits(np.zeros(len(solver.states)))[0]


def _stopping(moves: Graph, stops: np.ndarray) -> Elimination:
    kept = np.flatnonzero(~stops.repeat(np.diff(moves.indptr)))
    cut = Graph(kept.searchsorted(moves.indptr), moves.indices[kept], moves.data[kept])
    return Elimination(cut, np.arange(len(stops)))


def _total(solver: Elimination, amounts: np.ndarray, final: np.ndarray | None = None) -> np.ndarray:
    """`solver.total`, with every array indexed by state."""
    at_anchors = 0.0 if final is None else final[solver.states[solver.anchors]]
    return solver.by_state(solver.total(amounts[solver.states], at_anchors).clip(-LARGEST, LARGEST))
