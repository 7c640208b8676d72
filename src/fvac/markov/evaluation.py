"""The exact value of a given policy."""

from functools import cached_property

import numpy as np

from fvac.errors import FvacError
from fvac.markov.chains import Analysis, mean, time_stops
from fvac.markov.elimination import Elimination
from fvac.markov.model import Model
from fvac.markov.objective import AVERAGE, Objective
from fvac.markov.process import Chain, endless, follow, policy_weights


class Evaluation:
    """A policy's `value` from the start. `distribution` and `values` are computed on first use."""

    def __init__(self, model: Model, policy: np.ndarray, objective: Objective) -> None:
        process = endless(model, objective)
        self._model = model
        self._objective = objective
        self._weights = policy_weights(process, policy)
        self._chain = follow(process, self._weights)
        self._start = _start(model)
        self.value = self._gain() if objective.is_average else self._return()

    @cached_property
    def distribution(self) -> np.ndarray:
        """The long-run fraction of time in each state. Episodes that end begin again."""
        chain, states, rates = self._long_run
        distribution = np.zeros(len(self._start))
        distribution[states] = rates * chain.durations[states]
        return distribution[:-1]

    @cached_property
    def values(self) -> np.ndarray:
        """From each state, the bias under the average objective, and otherwise the return."""
        return Analysis(self._chain, np.arange(len(self._start))).values(self._objective)[:-1]

    @cached_property
    def _long_run(self) -> tuple[Chain, np.ndarray, np.ndarray]:
        """The restarting chain, the states that it reaches, and their visits per unit of time."""
        chain = self._chain
        if not self._objective.is_average:
            chain = follow(endless(self._model, AVERAGE), self._weights)
        solver = Elimination(chain.moves, self._start.nonzero()[0])
        shares, weights = solver.visits(self._start[solver.states])
        times = solver.sums(shares * chain.durations[solver.states])
        if not times[solver.closed].all():
            raise time_stops(solver, (times == 0)[solver.closed])
        rates = np.divide(weights, times, out=np.zeros(len(times)), where=solver.closed)
        return chain, solver.states, shares * rates.repeat(solver.sizes)

    def _gain(self) -> float:
        chain, states, rates = self._long_run
        return float(rates @ chain.rewards[states])

    def _return(self) -> float:
        roots = self._start.nonzero()[0]
        solver = Elimination(self._chain.moves, roots)
        rewards = self._chain.rewards[solver.states]
        if not rewards[solver.closed.repeat(solver.sizes)].any():
            return mean(self._start[solver.states], solver.total(rewards))
        return Analysis(self._chain, roots).start_value(self._objective, self._start)


def evaluate(model: Model, policy: np.ndarray, objective: Objective = AVERAGE) -> Evaluation:
    """Evaluate the policy that takes action a in state s with probability `policy[s, a]`.

    An episodic value is infinite if an episode may go on earning or losing for ever.
    """
    return Evaluation(model, policy, objective)


def mean_time_to(model: Model, policy: np.ndarray, target: np.ndarray) -> float:
    """The mean time from the start until the first entry into the states in the mask `target`.

    Episodes that end begin again. The time is infinite unless the target is sure to be reached.
    """
    if np.shape(target) != np.shape(model.start):
        raise FvacError(f"The target must have shape {model.start.shape}, not {np.shape(target)}.")
    process = endless(model, AVERAGE)
    start = _start(model)
    stopped = np.append(np.asarray(target, bool), False)
    chain = follow(process, policy_weights(process, policy) * ~stopped[:, None])
    solver = Elimination(chain.moves, start.nonzero()[0])
    if not stopped[solver.states[solver.anchors]].all():
        return np.inf
    return mean(start[solver.states], solver.total(chain.durations[solver.states]))


def _start(model: Model) -> np.ndarray:
    start = np.zeros(len(model.start) + 1)
    start[:-1] = model.start
    return start
