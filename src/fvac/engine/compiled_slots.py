"""The engine's Python half, for a compiled simulator: it labels what the memo cannot."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from fvac.engine.compiled import CompiledBackend
from fvac.engine.labels import Labels
from fvac.engine.machine import UNLABELLED, Compiled, Machine
from fvac.engine.memo import new_memo
from fvac.jit import is_compiled
from fvac.jit.steerable import Cursor
from fvac.models.events import as_flag
from fvac.models.simulator import Simulator
from fvac.partitions.projection import Projection


class CompiledSlots:
    """The states lie in the machine's rows, where compiled code steps and copies them."""

    def __init__(self, backend: CompiledBackend, labels: Labels) -> None:
        self.backend = backend
        self.labels = labels
        self.python_steps = 0

    def __reduce__(self) -> tuple[object, ...]:
        return _compile_again, (self.backend.problem, self.backend.rng, self.labels)

    @property
    def cursor(self) -> Cursor:
        return cast(Cursor, self.backend.cursor.data)

    def compiled_part(self) -> Compiled:
        """Labels are remembered by observation or, if the cells are a `Projection`, by cell."""
        backend, labels = self.backend, self.labels
        part = Compiled(
            stepper=backend.address,
            rows=np.zeros((0, backend.words), np.int64),
            parameters=backend.parameters,
            origin=backend.origin,
            cursor=backend.cursor.ctypes.data,
            always_asks=False,
        )
        key_words = backend.words - backend.key_start
        partition = labels.cells.partition
        event = labels.event if is_compiled(labels.event) else None
        if isinstance(partition, Projection) and (projector := backend.projector(event)):
            key_words = partition.width + 1
            part = part._replace(
                keys=np.zeros((0, key_words), np.int64),
                projector=projector,
                terms=partition.terms,
                bounds=partition.bounds,
                always_asks=labels.actions_vary or labels.event is not event,
            )
        return part._replace(memo=new_memo(key_words, labels.problem.actions))

    def connect(self, machine: Machine) -> None:
        """Take views of the machine's arrays, which are far quicker to index than they are."""
        self._machine = machine
        self._pending = machine.pending.data
        self._cells = machine.records["cell"].data
        self._events = machine.records["event"].data
        self.observations = self.backend.reader(machine.compiled.rows)

    def on_pending(self, count: int, unlabelled: int) -> None:
        labels, cells, events = self.labels, self._cells, self._events
        batch = cast(Sequence[int], self._pending[:count])
        observations = self.observations(batch)
        self.python_steps += count
        if unlabelled:
            number = labels.cells.number
            for slot, observation in zip(batch, observations, strict=True):
                if cells[slot] == UNLABELLED:
                    cells[slot] = number(observation)
        if (event := labels.event) is not None:
            for slot, observation in zip(batch, observations, strict=True):
                answer = event(observation)
                events[slot] = answer if type(answer) is bool else as_flag(answer, observation)
        if labels.actions_vary:
            slots = self._machine.pending[:count]
            terminated = self._machine.records["terminated"][slots]
            rows = labels.action_probabilities(observations, (), terminated)
            self._machine.action_probabilities[slots] = rows

    def on_copy(self, source: int, target: int) -> None:
        raise AssertionError("Compiled code copies its own rows.")

    def save(self, slot: int) -> np.ndarray:
        return self._machine.compiled.rows[slot].copy()

    def load(self, slot: int, saved: object) -> None:
        self._machine.compiled.rows[slot] = saved


def _compile_again(simulator: Simulator, rng: np.random.Generator, labels: Labels) -> CompiledSlots:
    """A backend holds addresses, which mean nothing in another process."""
    return CompiledSlots(CompiledBackend(simulator, rng), labels)
