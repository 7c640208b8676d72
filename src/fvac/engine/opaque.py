"""The engine's Python half, for a simulator that is not compiled."""

import struct
from collections.abc import Iterable
from operator import ne
from typing import TYPE_CHECKING, Any

import numpy as np

from fvac.copying.generators import reseed
from fvac.errors import FvacError
from fvac.models.problem import RESET, SLOT, truth
from fvac.observations import hashable

if TYPE_CHECKING:
    from fvac.engine.engine import Engine

_write_record = struct.Struct("qddd???q").pack_into  # the layout of SLOT
_SIZE, _WORDS = SLOT.itemsize, SLOT.itemsize // 8
_MAX_REMEMBERED = 2**16


class OpaqueSlots:
    """Steps the slots that a driver asks for, and fills in their records."""

    def __init__(self, engine: "Engine") -> None:
        self.engine = engine
        self.backend: Any = engine.backend
        self.latest: dict[int, tuple[Any, int]] = {}  # the observation, and the steps since a reset
        self.choices: dict[Any, bytes] = {}  # by the mask and, if it matters, the observation

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("engine", "backend", "latest", "choices")}

    def connect(self) -> None:
        """Take views of the engine's arrays, which are far quicker to index than they are."""
        machine = self.engine.machine
        self._steps = machine.steps.data
        self._pending = machine.pending.data
        self._records = machine.slots.view(np.uint8).data
        self._words = machine.slots.view(np.int64).data
        self._rows = machine.choices.reshape(-1).view(np.uint8).data

    def step(self, count: int, _: int) -> None:
        engine, backend, latest = self.engine, self.backend, self.latest
        event, cells, audit = engine.event, engine.cells, engine.audit
        plain, ruled = cells.partition is None, engine.ruled
        audit = audit if audit is not None and self._steps[0] >= audit.earliest else None
        unknown: list[tuple[int, Any, Any]] = []
        for slot in self._pending[:count]:
            action = self._words[slot * _WORDS]
            if action == RESET:
                step, depth = self._reset(slot), 0
            else:
                step, depth = backend.advance(slot, action), latest[slot][1] + 1
            observation, reward, duration, tally, terminated, truncated, mask = step
            latest[slot] = observation, depth
            cell = cells.numbers.get(observation) if plain and type(observation) is int else None
            if cell is None:
                cell = self._number(observation)
            flag = event is not None and event(observation)
            flag = flag if type(flag) is bool else truth(flag, observation)
            try:
                _write_record(
                    self._records, slot * _SIZE,
                    action, reward, duration, tally, terminated, truncated, flag, cell,
                )  # fmt: skip
            except struct.error:
                raise FvacError(
                    "A step's reward, duration and tally must be single numbers, "
                    f"not {reward!r}, {duration!r} and {tally!r}."
                ) from None
            if audit is not None and (depth >= audit.depth or cell >= audit.cells):
                audit.replay(engine, slot, step, depth, cell)
            if ruled or mask is not None or self.choices:
                flags = mask.tobytes() if type(mask) is np.ndarray else hashable(mask)
                key = flags, terminated, ruled and _key(observation)
                if (row := self.choices.get(key)) is None:
                    unknown.append((slot, mask, key))
                else:
                    self._rows[slot * len(row) : (slot + 1) * len(row)] = row
        if unknown:
            self._label(*zip(*unknown, strict=True))

    def copy(self, source: int, target: int) -> None:
        self.backend.copy(source, target)
        self.latest[target] = self.latest[source]

    def observations(self, slots: Iterable[int]) -> list[Any]:
        return [self.latest[slot][0] for slot in slots]

    def _number(self, observation: Any) -> int:
        cells = self.engine.cells
        known, cell = len(cells.keys), cells.number(observation)
        if cell == known and _holds_nan(cells.keys[cell]):
            raise FvacError(f"The simulator gave an observation with NaN: {observation!r}.")
        return cell

    def _reset(self, slot: int) -> Any:
        step, engine = self.backend.reset(slot), self.engine
        if engine.problem.reseeds:
            reseed([*engine.problem.generators, *self.backend.generators(slot)], engine.rng)
        return step

    def _label(self, batch: tuple[int, ...], masks: tuple[Any, ...], keys: tuple[Any, ...]) -> None:
        self.engine.label_choices(list(batch), self.observations(batch), list(masks))
        if len(self.choices) > _MAX_REMEMBERED:
            self.choices.clear()
        for slot, key in zip(batch, keys, strict=True):
            self.choices[key] = self.engine.choices[slot].tobytes()


def _key(observation: Any) -> Any:
    try:
        return hashable(observation)
    except FvacError:  # only a cell function can read it
        return object()


def _holds_nan(key: Any) -> bool:
    if type(key) is not tuple:
        return key != key
    return any(map(_holds_nan, key) if tuple in map(type, key) else map(ne, key, key))
