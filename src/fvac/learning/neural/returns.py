"""Rewards in the form that a network learns best, with the same optimal policy."""

from dataclasses import dataclass, replace

import numpy as np

from fvac.learning.task import Task

_SHORTEST_HORIZON, _LONGEST_HORIZON = 100, 1000


@dataclass(frozen=True)
class Returns:
    """The network's value is `(value - baseline) / scale`.

    The baseline is the value of getting the usual reward for ever. Taking it off centres them:
    a cost for each step turns into a prize for ending, and a pay for each step into a penalty.
    """

    discount: float  # for each unit of time
    horizon: float  # in steps
    baseline: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, task: Task, rows: np.ndarray) -> "Returns":
        """Unless the task sets the discount, look ahead half as far as the best reward lies."""
        returns = cls._with_horizon(task, rows, _SHORTEST_HORIZON)
        centred = returns.rewards(rows)
        if centred.max() <= 0:
            return returns
        horizon = rows["depth"][centred >= centred.max() / 2].min() / 2
        return cls._with_horizon(task, rows, np.clip(horizon, _SHORTEST_HORIZON, _LONGEST_HORIZON))

    @classmethod
    def _with_horizon(cls, task: Task, rows: np.ndarray, horizon: float) -> "Returns":
        discount = (1 - 1 / horizon) ** (1 / (rows["duration"].mean() or 1))
        given = task.objective.discount
        returns = cls(given if given < 1 else discount, horizon)
        losses = 1 - returns.discounts(rows)
        usual = ~rows["terminated"] & (losses > 0)
        if usual.any():
            baseline = np.median(rows["reward"][usual] / losses[usual])
            returns = replace(returns, baseline=float(baseline))
        centred = np.abs(returns.rewards(rows))
        steady = centred[usual].sum() / losses.sum() if usual.any() else 0.0
        return replace(returns, scale=float(max(centred.max(), steady)) or 1.0)

    def discounts(self, rows: np.ndarray) -> np.ndarray:
        rate = np.log(max(self.discount, 1e-300))
        return np.where(rows["terminated"], 0.0, np.exp(rate * rows["duration"]))

    def rewards(self, rows: np.ndarray) -> np.ndarray:
        usual = self.baseline * (1 - self.discounts(rows))
        centred = rows["reward"] - usual
        return np.where(np.abs(centred) > 1e-9 * np.abs(usual), centred, 0.0) / self.scale

    def bounds(self, rows: np.ndarray) -> np.ndarray:
        """The lowest and highest value that these transitions could add up to."""
        rewards, losses = self.rewards(rows), 1 - self.discounts(rows)
        for_ever = rewards / np.maximum(losses, 1e-6)
        return np.array([min(for_ever.min(), 0), max(for_ever.max(), 0)], np.float32)
