"""What an estimate simulates and measures."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event

import numpy as np

from fvac.copying.generators import GLOBALS
from fvac.copying.replay import positions
from fvac.engine.engine import Engine, Seed
from fvac.jit.randomness import compiled_positions
from fvac.models.problem import Problem
from fvac.models.quantities import Quantity
from fvac.observations import Observation
from fvac.partitions.cells import Cells
from fvac.partitions.partition import Partition
from fvac.policies.policy import PolicyLike

_STEPS_PER_PYTHON_STEP = 10  # with fewer, threads would wait for the interpreter's lock


@dataclass
class Job:
    """It keeps idle compiled engines, for their memos."""

    problem: Problem
    quantity: Quantity
    policy: PolicyLike = None
    partition: Partition | None = None
    steerable: bool = False
    cancelled: Event = field(default_factory=Event)
    threads_help: bool = field(default=False, init=False)  # by the last repetition in this process
    _idle: list[tuple[Engine, list[int]]] = field(default_factory=list, init=False)

    def __reduce__(self) -> tuple[object, ...]:
        return Job, (self.problem, self.quantity, self.policy, self.partition, self.steerable)

    def new_engine(self, seed: Seed) -> Engine:
        return Engine(
            self.problem,
            seed,
            cells=Cells(self.partition),
            event=self.quantity.event,
            policy=self.policy,
            discount=self.quantity.discount,
            steerable=self.steerable,
        )

    @contextmanager
    def engine(self, observations: list[Observation]) -> Iterator[tuple[Engine, np.ndarray]]:
        """An engine, and its own number for each of the cells that these observations are in."""
        try:
            engine, numbers = self._idle.pop()
        except IndexError:
            engine, numbers = self.new_engine(0), []
        engine.cells.limit = np.inf
        numbers += map(engine.cells.number, observations[len(numbers) :])
        steps, python_steps = engine.steps, engine.python_steps
        with engine.blaming_draws():
            yield engine, np.array(numbers, int)
        steps, python_steps = engine.steps - steps, engine.python_steps - python_steps
        self.threads_help = steps > _STEPS_PER_PYTHON_STEP * python_steps
        if engine.compiled:
            self._idle.append((engine, numbers))

    def other_generators(self) -> list[object]:
        """Where the generators that cannot be steered are in their streams."""
        return [*positions([*GLOBALS, *self.problem.generators.known]), *compiled_positions()]

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError
