"""What each method of estimation provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from fvac.copying.audit import Audit
from fvac.estimation.job import Job
from fvac.estimation.rounds import Round

Map: TypeAlias = Callable[..., Iterable[Any]]  # the built-in `map`, or one that uses other cores


class Estimator(ABC):
    """Made by `Method(job, seed)`. All its state is plain data between rounds."""

    def __init__(self, job: Job, seed: int) -> None:
        self.job = job
        self.seed = seed
        self.steps = 0
        self.episodes = 0  # those that the simulator has ended
        self.rounds: list[Round] = []
        self.audit: Audit | None = None

    @abstractmethod
    def advance(self, room: float, wanted: float, spread: Map = map) -> bool:
        """Run a round of at most `room` steps, and about `wanted` at most. False if none fits."""
