"""The optimal policy, by multichain policy iteration (Howard)."""

from dataclasses import dataclass

import numpy as np

from fvac.errors import FvacError
from fvac.exact.chains import TOLERANCE, Analysis, Sum
from fvac.exact.improvement import Improver
from fvac.exact.model import Model
from fvac.exact.process import Process, endless, follow


@dataclass(frozen=True)
class Optimum:
    actions: np.ndarray  # (S,): optimal in every state
    value: float  # from the start
    values: np.ndarray  # (S,): the bias under the average objective, and otherwise the return
    advantages: np.ndarray  # (S, A): at most 0; -inf if not allowed, or if it lowers the gain


def optimize(
    model: Model,
    objective: str = "average",
    discount: float = 0.99,
    initial: np.ndarray | None = None,
) -> Optimum:
    """Find the best deterministic policy, starting from the `initial` actions if given."""
    process = endless(model, objective, discount)
    improver = Improver(process)
    actions, analysis, advantages = _iterate(process, improver, _first_actions(process, initial))
    value = analysis.start_value(objective, np.append(model.start, 0.0))
    return Optimum(actions[:-1], value, analysis.values(objective)[:-1], advantages[:-1])


def _first_actions(process: Process, initial: np.ndarray | None) -> np.ndarray:
    """The `initial` actions where they are allowed, and elsewhere those that pay most at once."""
    actions = np.where(process.allowed, process.rewards, -np.inf).argmax(axis=1)
    if initial is not None:
        if np.shape(initial) != actions[:-1].shape:
            raise FvacError(
                f"Expected {len(actions) - 1} initial actions, not {np.shape(initial)}."
            )
        chosen = process.allowed[:-1] & (np.c_[initial] == np.arange(process.allowed.shape[1]))
        actions[:-1] = np.where(chosen.any(axis=1), initial, actions[:-1])
    return actions


def _iterate(
    process: Process, improver: Improver, actions: np.ndarray
) -> tuple[np.ndarray, Analysis, np.ndarray]:
    states, seen, likely = np.arange(len(actions)), set(), None
    while True:
        seen.add(hash(actions.tobytes()))
        weights = np.zeros(process.allowed.shape)
        weights[states, actions] = 1
        analysis = Analysis(follow(process, weights), states, likely)
        solver = analysis.solver
        likely = np.zeros(len(states), bool)
        likely[solver.states[solver.anchors]] = True
        gains, allowed = analysis.gains(), process.allowed
        if len(solver.anchors) > 1:
            better = improver.improve(actions, allowed, solver.states, gains)
            if hash(better.tobytes()) not in seen:
                actions = better
                continue
            drift = improver.advantages(gains)
            allowed = allowed & (drift.values >= -TOLERANCE * drift.scales) | (weights > 0)
        rewards = Sum(
            process.rewards - gains.values[:, None] * process.durations,
            abs(process.rewards) + gains.scales[:, None] * process.durations,
        )
        bias = analysis.bias(gains)
        better = improver.improve(actions, allowed, solver.states, bias, rewards)
        if hash(better.tobytes()) in seen:
            advantages, scales = improver.advantages(bias, rewards)
            advantages[advantages >= -TOLERANCE * scales] = 0
            return actions, analysis, np.where(allowed, advantages, -np.inf)
        actions = better
