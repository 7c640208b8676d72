"""A policy that admits each class of job while its count is below a threshold."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fvac.models.job_classes import JobClasses
from fvac.policies.policy import Policy


class ThresholdPolicy(Policy):
    """Admits a job of class i that finds fewer than `thresholds[i]` of its own class."""

    def __init__(
        self,
        thresholds: Sequence[int],
        classes: JobClasses,
        actions: int,
        allowed: Callable[[Any], Any] | None = None,
    ) -> None:
        self.thresholds = tuple(map(int, thresholds))
        self.classes, self.actions, self.allowed = classes, actions, allowed

    def preferences(self, observations: Sequence[Any]) -> np.ndarray:
        chosen = self.classes.action(self.classes.counts(observations) < self.thresholds)
        return np.eye(self.actions)[chosen]

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        data = {"kind": "thresholds", "thresholds": self.thresholds, "actions": self.actions}
        return data, {name: np.array(numbers) for name, numbers in vars(self.classes).items()}

    @classmethod
    def read(
        cls, data: dict[str, Any], arrays: dict[str, np.ndarray], cell: Callable[[Any], Any] | None
    ) -> "ThresholdPolicy":
        classes = JobClasses(arrays["positions"].tolist(), arrays["actions"].tolist())
        return cls(data["thresholds"], classes, data["actions"])
