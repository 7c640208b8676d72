"""The engine's Python half, for a simulator that is not compiled: it does all the work."""

import struct
from collections.abc import Hashable, Iterable
from operator import ne
from typing import Any, NamedTuple, cast

import numpy as np

from fvac.copying.audit import Audit
from fvac.copying.backend import Backend
from fvac.copying.generators import reseed
from fvac.draws.cursor import begin_step, end_step
from fvac.engine.labels import Labels
from fvac.engine.machine import Compiled, Machine
from fvac.engine.record import RECORD, write_record
from fvac.errors import FvacError
from fvac.jit.steerable import Cursor, cursor_of, has_cursor
from fvac.models.events import as_flag
from fvac.models.step import NUMBERS, Step
from fvac.observations import Mask, Observation, hashable

_RECORD_SIZE = RECORD.itemsize
_MAX_REMEMBERED = 2**16  # rows of action probabilities

Latest = tuple[Observation, int]  # a slot's observation, and its steps since a reset


class _Question(NamedTuple):
    """A slot whose action probabilities are not remembered."""

    slot: int
    mask: Mask | None
    key: Hashable


class PythonSlots:
    """Steps and copies the slots that a driver asks for, and fills in their records."""

    def __init__(self, backend: Backend, labels: Labels) -> None:
        self.backend = backend
        self.labels = labels
        self.audit: Audit | None = None
        self.python_steps = 0
        self.latest: dict[int, Latest] = {}
        self.remembered: dict[Hashable, bytes] = {}  # by mask and, if it matters, observation

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @property
    def cursor(self) -> Cursor | None:
        """None unless the engine is steerable."""
        rng = self.backend.rng
        return cursor_of(rng) if has_cursor(rng) else None

    def compiled_part(self) -> Compiled:
        return Compiled()

    def connect(self, machine: Machine) -> None:
        """Take views of the machine's arrays, which are far quicker to index than they are."""
        self._machine = machine
        self._steps = machine.steps.data
        self._pending = machine.pending.data
        self._resets = machine.records["is_reset"].data
        self._script_rows = machine.records["script_row"].data
        self._script_lengths = machine.records["script_length"].data
        self._cursor = self.cursor
        self._actions = machine.actions[:, 0].data
        self._records = machine.records.view(np.uint8).data
        self._probabilities = machine.action_probabilities.reshape(-1).view(np.uint8).data
        self._actions_vary = self.labels.actions_vary

    def on_pending(self, count: int, unlabelled: int) -> None:
        """This is the cost of a step beside the simulator's own, so it makes few calls."""
        latest, event, audit = self.latest, self.labels.event, self.audit
        cells, cursor = self.labels.cells, self._cursor
        if audit is not None and self._steps[0] < audit.earliest:
            audit = None
        questions: list[_Question] = []
        self.python_steps += count
        for slot in self._pending[:count]:
            is_reset = self._resets[slot]
            row, length = self._script_rows[slot], self._script_lengths[slot]
            if cursor is not None:
                begin_step(cursor, self._machine.scripts, row, length)
            elif length:
                raise ValueError("A script for a plain simulator needs Engine(steerable=True).")
            if is_reset:
                step = self._reset(slot)
                depth = 0
            else:
                step = self.backend.advance(slot, int(self._actions[slot]))
                depth = latest[slot][1] + 1
            if cursor is not None:
                ratio, draws = end_step(cursor)
                step = step._replace(likelihood_ratio=step.likelihood_ratio * ratio, draws=draws)
            observation = step.observation
            latest[slot] = observation, depth

            is_key = type(observation) is int and cells.partition is None
            cell = cells.numbers.get(observation) if is_key else None
            if cell is None:
                cell = self._number(observation)
            in_event = event is not None and event(observation)
            if type(in_event) is not bool:
                in_event = as_flag(in_event, observation)
            try:
                offset = slot * _RECORD_SIZE
                numbers: Any = step[NUMBERS]
                write_record(self._records, offset, *numbers, is_reset, row, length, in_event, cell)
            except struct.error:
                raise _not_numbers(step) from None

            if audit is not None and (depth >= audit.depth or cell >= audit.cell):
                self._steps[0] += audit.replay(
                    self.backend, slot, step, depth=depth, cell=cell, run_steps=self._steps[0]
                )
            if self._actions_vary or step.mask is not None or self.remembered:
                self._recall(slot, step, questions)
        if questions:
            self._answer(questions)

    def on_copy(self, source: int, target: int) -> None:
        self.backend.copy(source, target)
        self.latest[target] = self.latest[source]

    def observations(self, slots: Iterable[int]) -> list[Observation]:
        return [self.latest[slot][0] for slot in slots]

    def save(self, slot: int) -> tuple[object, Latest]:
        return self.backend.save(slot), self.latest[slot]

    def load(self, slot: int, saved: object) -> None:
        state, self.latest[slot] = cast(tuple[object, Latest], saved)
        self.backend.load(slot, state)

    def _reset(self, slot: int) -> Step:
        backend = self.backend
        step = backend.reset(slot)
        others = backend.problem.generators
        if others.reseeded:
            reseed([*others.known, *backend.generators(slot)], backend.rng)
        return step

    def _number(self, observation: Observation) -> int:
        cells = self.labels.cells
        known = len(cells.keys)
        cell = cells.number(observation)
        if cell == known and _holds_nan(cells.keys[cell]):
            raise FvacError(f"The simulator gave an observation with NaN: {observation!r}.")
        return cell

    def _recall(self, slot: int, step: Step, questions: list[_Question]) -> None:
        """Give the slot its action probabilities if they are remembered, or else ask."""
        mask = step.mask
        mask_key = mask.tobytes() if type(mask) is np.ndarray else hashable(mask)
        key = mask_key, step.terminated, _key(step.observation) if self._actions_vary else None
        row = self.remembered.get(key)
        if row is None:
            questions.append(_Question(slot, mask, key))
        else:
            self._probabilities[slot * len(row) : (slot + 1) * len(row)] = row

    def _answer(self, questions: list[_Question]) -> None:
        """The policy is asked about the whole batch at once."""
        slots = [question.slot for question in questions]
        masks = [question.mask for question in questions]
        terminated = self._machine.records["terminated"][slots]
        rows = self.labels.action_probabilities(self.observations(slots), masks, terminated)
        self._machine.action_probabilities[slots] = rows
        if len(self.remembered) > _MAX_REMEMBERED:
            self.remembered.clear()
        for question in questions:
            row = self._machine.action_probabilities[question.slot]
            self.remembered[question.key] = row.tobytes()


def _key(observation: Observation) -> Hashable:
    try:
        return hashable(observation)
    except FvacError:  # only a cell function can read it
        return object()


def _holds_nan(key: Hashable) -> bool:
    if type(key) is not tuple:
        return key != key
    is_nested = tuple in map(type, key)
    return any(map(_holds_nan, key) if is_nested else map(ne, key, key))


def _not_numbers(step: Step) -> FvacError:
    return FvacError(
        "A step's reward, duration and tally must be single numbers, "
        f"not {step.reward!r}, {step.duration!r} and {step.tally!r}."
    )
