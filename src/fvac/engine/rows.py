"""The engine's Python half, for a compiled simulator: it labels what the memo cannot."""

from typing import TYPE_CHECKING, Any
from weakref import proxy

from fvac.engine.machine import UNLABELLED
from fvac.models.problem import truth

if TYPE_CHECKING:
    from fvac.engine.engine import Engine


class RowSlots:
    """Gives the slots that a driver asks about their cell, event and choices."""

    def __init__(self, engine: "Engine") -> None:
        self.engine, self.labelled = proxy(engine), 0  # a cycle would keep its memo alive

    def connect(self) -> None:
        """Take views of the engine's arrays, which are far quicker to index than they are."""
        machine = self.engine.machine
        self._pending = machine.pending.data
        self._cells, self._events = machine.slots["cell"].data, machine.slots["event"].data
        self.observations = self.engine.backend.reader(machine.rows)

    def step(self, count: int, any_unlabelled: int) -> None:
        engine, cells, events = self.engine, self._cells, self._events
        batch: Any = self._pending[:count]
        self.labelled += count
        observations, event, number = self.observations(batch), engine.event, engine.cells.number
        if any_unlabelled:
            for slot, observation in zip(batch, observations, strict=True):
                if cells[slot] == UNLABELLED:
                    cells[slot] = number(observation)
        if event is not None:
            for slot, observation in zip(batch, observations, strict=True):
                flag = event(observation)
                events[slot] = flag if type(flag) is bool else truth(flag, observation)
        if engine.ruled:
            engine.label_choices(batch.tolist(), observations, [None] * len(batch))
