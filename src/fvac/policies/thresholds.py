"""A policy that admits each class of job while its count is below a threshold."""

from collections.abc import Sequence

import numpy as np

from fvac.models.job_classes import JobClasses
from fvac.observations import Allowed, Observation
from fvac.policies.policy import Policy
from fvac.policies.storage import Arrays, Header


class ThresholdPolicy(Policy):
    """Admits a job of class i that finds fewer than `thresholds[i]` of its own class."""

    def __init__(
        self,
        thresholds: Sequence[int],
        classes: JobClasses,
        actions: int,
        allowed: Allowed | None = None,
    ) -> None:
        self.thresholds = tuple(map(int, thresholds))
        self.classes = classes
        self.actions = actions
        self.allowed = allowed

    def preferences(self, observations: Sequence[Observation]) -> np.ndarray:
        admitted = self.classes.counts(observations) < self.thresholds
        return np.eye(self.actions)[self.classes.action(admitted)]

    def contents(self) -> tuple[Header, Arrays]:
        header = {"kind": "thresholds", "thresholds": self.thresholds, "actions": self.actions}
        arrays = {
            "positions": np.array(self.classes.positions),
            "actions": np.array(self.classes.actions),
        }
        return header, arrays

    @classmethod
    def read(cls, header: Header, arrays: Arrays) -> "ThresholdPolicy":
        classes = JobClasses(arrays["positions"].tolist(), arrays["actions"].tolist())
        return cls(header["thresholds"], classes, header["actions"])
