"""The paper's tabular TD(0) critic, under the average reward criterion."""

import numpy as np

from fvac.jit import hot


class Critic:
    """`values` is V, `advantages` is H, and `gain` is the long-run reward R̄."""

    def __init__(self, states: int, actions: int, least_step: float) -> None:
        self.values = np.zeros(states)
        self.advantages = np.zeros((states, actions))
        self.visits = np.zeros(states)
        self.gain = 0.0
        self.least_step = least_step

    def learn(self, log: np.ndarray, estimates: np.ndarray | None = None) -> None:
        """Replay transitions. At each first absorption, the gain becomes that row's estimate."""
        self.gain = _replay(
            log,
            np.zeros(0) if estimates is None else estimates,
            self.values,
            self.advantages,
            self.visits,
            self.gain,
            self.least_step,
        )


@hot
def _replay(
    log: np.ndarray,
    estimates: np.ndarray,
    values: np.ndarray,
    advantages: np.ndarray,
    visits: np.ndarray,
    gain: float,
    least_step: float,
) -> float:
    """Lines 21 and 27 of Algorithm 1."""
    for index, move in enumerate(log):
        error = move.reward - gain * move.duration + values[move.after] - values[move.cell]
        advantages[move.cell, move.action] = error
        visits[move.cell] += 1
        values[move.cell] += max(least_step, 1 / visits[move.cell]) * error
        if len(estimates) and move.entered:
            gain = estimates[index]
    return gain
