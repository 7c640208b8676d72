"""What each method of estimation provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, TypeAlias

from fvac.copying.audit import Audit
from fvac.estimation.job import Job
from fvac.estimation.measurement import Measurement
from fvac.runs.loop import Row

Map: TypeAlias = Callable[..., Iterable[Any]]  # the built-in `map`, or one that uses other cores
ByCell: TypeAlias = dict[Hashable, float]


class Allowance(NamedTuple):
    """In steps. Each may be infinite."""

    room: float  # the most for this round
    wanted: float  # about what the error asked for still needs
    left: float  # for the rest of the run, as far as is known


class Estimator(ABC):
    """Made by `Method(job, seed)`. All its state is plain data between rounds."""

    def __init__(self, job: Job, seed: int) -> None:
        self.job = job
        self.seed = seed
        self.steps = 0
        self.episodes = 0  # those that the simulator has ended
        self.audit: Audit | None = None
        self.successor: Estimator | None = None  # once it finds that another would serve better

    @abstractmethod
    def advance(self, allowance: Allowance, spread: Map = map) -> bool:
        """Run a round. False if none fits, or none would help."""

    @abstractmethod
    def measurement(self) -> Measurement: ...

    @property
    def cells(self) -> int:
        return 0

    def levels(self) -> list[Row]:
        """A row for each halving of the weight that a step stands for."""
        return []

    def distribution(self) -> tuple[ByCell, ByCell]:
        """The share of time in each cell, and its standard error."""
        return {}, {}
