"""The backend of a `Simulator` whose step is compiled: each state is a row of 64-bit words."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import cast

import numpy as np

from fvac.copying.backend import COMPILED_ROWS, Backend
from fvac.draws import STEERABLE
from fvac.draws.cursor import begin_step, end_step, new_cursor
from fvac.engine.record import ACTION_WIDTH, RECORD
from fvac.jit import CompiledFunction, is_compiled, specialize
from fvac.jit.inference import returned_type, state_type, type_of
from fvac.jit.layout import Layout, put_numbers
from fvac.jit.native import address_of, borrowed, inline_calls_above
from fvac.jit.steerable import cursor_of, steerable
from fvac.models.simulator import Simulator
from fvac.models.step import NUMBERS, Outcome, Step
from fvac.observations import Observation, State
from fvac.partitions.projection import TERM, project

_WORDS, _ROWS = np.zeros(0, np.int64), np.zeros((0, 0), np.int64)  # examples, for their types
_NO_SCRIPTS = np.zeros((0, 0))


class CompiledBackend(Backend):
    """A row holds the state and, from word `key_start` on, what decides the observation.

    That is the observation itself if `observe` is compiled, and otherwise the state. Drivers step
    batches of their own rows by calling `address`; the methods of a `Backend` step one at a time.
    """

    problem: Simulator
    copy_method = COMPILED_ROWS

    def __init__(self, simulator: Simulator, rng: np.random.Generator) -> None:
        self.problem = simulator
        self.rng = rng
        self.cursor = new_cursor()
        example = simulator.example
        others = [type_of(0), STEERABLE, *map(type_of, simulator.extra)]
        kind = state_type(simulator.step, type_of(example), others, Outcome)
        state = Layout(kind, _shape(example))
        observe = _if_compiled(simulator.observe)
        if observe is None:
            self._key = state
            self.key_start = 0
            self._python_observe = simulator.observe
        else:
            self._key = Layout(returned_type(observe, kind), _shape(observe(example)))
            self.key_start = state.words
            self._python_observe = None
        self.words = self.key_start + self._key.words
        self.parameters = np.empty(0) if simulator.parameters is None else simulator.parameters
        self.origin = state.encode(example)
        start = _if_compiled(simulator.start)
        self._stepper = _stepper(
            start, simulator.step, observe, state, self._key, extras=len(simulator.extra)
        )
        self.address = address_of(self._stepper, self._arguments(_ROWS))
        self._rows: dict[int, np.ndarray] = {}

    def reader(self, rows: np.ndarray) -> Callable[[Sequence[int]], list[Observation]]:
        """What gives the observations in some of these rows."""
        read = self._key.reader(rows[:, self.key_start :])
        observe = self._python_observe
        return read if observe is None else lambda slots: list(map(observe, read(slots)))

    def projector(self, event: CompiledFunction | None) -> int:
        """The address of the loop that gives cells, or 0 if only Python has the observations."""
        if self._python_observe is not None:
            return 0
        self._projector = _projector(self._key, self.key_start, event)
        return address_of(self._projector, (_WORDS, _ROWS, _ROWS, np.zeros(0, TERM), _ROWS))

    def reset(self, slot: int) -> Step:
        self._rows[slot] = np.zeros((1, self.words), np.int64)
        return self._run(self._rows[slot], action=None)

    def advance(self, slot: int, action: int) -> Step:
        return self._run(self._rows[slot], action)

    def copy(self, source: int, target: int) -> None:
        self._rows[target] = self.save(source)

    def save(self, slot: int) -> np.ndarray:
        return self._rows[slot].copy()

    def load(self, slot: int, saved: object) -> None:
        self._rows[slot] = np.array(saved)

    def _run(self, row: np.ndarray, action: int | None) -> Step:
        records = np.zeros(1, RECORD)
        records["is_reset"] = action is None
        self._stepper(*self._arguments(row, records, action or 0))
        (observation,) = self.reader(row)([0])
        return Step(observation, *(records[name].item() for name in Step._fields[NUMBERS]))

    def _arguments(
        self, rows: np.ndarray, records: np.ndarray | None = None, action: int = 0
    ) -> tuple[object, ...]:
        """Those of the stepper, for a batch of one."""
        records = np.zeros(1, RECORD) if records is None else records
        batch, actions = np.zeros(1, np.int64), np.full((1, ACTION_WIDTH), float(action))
        draws = self.rng, self.cursor.ctypes.data, _NO_SCRIPTS
        return batch, records, actions, rows, *draws, self.parameters, self.origin


@lru_cache(maxsize=64)
def _stepper(
    start: CompiledFunction | None,
    step: CompiledFunction,
    observe: CompiledFunction | None,
    state: Layout,
    key: Layout,
    *,
    extras: int,
) -> Callable[..., None]:
    """The loop over a batch of slots, with the simulator's functions compiled into it."""
    read, write = state.access
    _, write_key = key.access
    key_offset = 8 * state.words

    def step_batch(
        batch: np.ndarray,
        records: np.ndarray,
        actions: np.ndarray,
        rows: np.ndarray,
        plain_rng: np.random.Generator,
        cursor_address: int,
        scripts: np.ndarray,
        parameters: np.ndarray,
        origin: np.ndarray,
    ) -> None:
        rng = steerable(plain_rng, cursor_address)
        cursor = cursor_of(rng)
        records, actions, rows = borrowed(records), borrowed(actions), borrowed(rows)
        scripts, origin = borrowed(scripts), borrowed(origin)
        extra = (borrowed(parameters),)[:extras]
        first_row, row_size = np.int64(rows.ctypes.data), rows.strides[0]
        for slot in borrowed(batch):
            record = records[slot]
            row = first_row + slot * row_size
            begin_step(cursor, scripts, record.script_row, record.script_length)
            if record.is_reset:
                if start is None:
                    write(row, read(np.int64(origin.ctypes.data)))  # type: ignore[arg-type]
                else:
                    write(row, start(rng, *extra))
                record.reward = record.duration = record.tally = 0.0
                record.terminated = False
            else:
                result = step(read(row), int(actions[slot, 0]), rng, *extra)
                inline_calls_above(step)  # a call would cost as much as a short step
                write(row, result.state)
                record.reward = result.reward
                record.duration = result.duration
                record.tally = result.tally
                record.terminated = result.done
            if observe is not None:
                write_key(row + key_offset, observe(read(row)))
            record.likelihood_ratio, record.draws = end_step(cursor)

    return specialize(step_batch)


@lru_cache(maxsize=64)
def _projector(
    layout: Layout, first_word: int, event: CompiledFunction | None
) -> Callable[..., None]:
    """The loop that writes each slot's key: its cell by a `Projection`, then a compiled event."""
    read, _ = layout.access
    room = layout.dtype.itemsize + 1  # a number takes a byte or more, and the last is 1

    def write_keys(
        batch: np.ndarray, rows: np.ndarray, keys: np.ndarray, terms: np.ndarray, bounds: np.ndarray
    ) -> None:
        owner = np.empty(room)
        values, keys = borrowed(owner), borrowed(keys)
        values[-1] = 1
        first_row = np.int64(rows.ctypes.data) + 8 * first_word
        for slot in borrowed(batch):
            observation = read(first_row + slot * rows.strides[0])
            put_numbers(observation, values, 0)
            project(borrowed(terms), borrowed(bounds), values, keys[slot])
            if event is not None:
                keys[slot, -1] = bool(event(observation))
        owner[0] = 0  # it must outlive what was borrowed

    return specialize(write_keys)


def _if_compiled(function: object) -> CompiledFunction | None:
    return cast(CompiledFunction, function) if is_compiled(function) else None


def _shape(value: State) -> tuple[int, ...]:
    return value.shape if isinstance(value, np.ndarray) else ()
