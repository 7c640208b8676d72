"""The engine: a simulator's states in integer slots, stepped in batches and labelled."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fvac.arrays import Indices, grown
from fvac.copying.audit import Audit
from fvac.copying.generators import move, position, reseed
from fvac.draws.blame import blaming
from fvac.engine.backends import backend_for
from fvac.engine.compiled import CompiledBackend
from fvac.engine.compiled_slots import CompiledSlots
from fvac.engine.labels import Labels
from fvac.engine.machine import Machine, copy_all, execute_all, lend_generator
from fvac.engine.python_slots import PythonSlots
from fvac.engine.record import ACTION_WIDTH, MAX_DRAWS, RECORD, SCRIPTS
from fvac.models.problem import Problem
from fvac.observations import Event, Observation
from fvac.partitions.cells import Cells
from fvac.policies.policy import PolicyLike

Seed: TypeAlias = int | Sequence[int]

_GENERATOR_WORDS = 16  # room for a generator as compiled code holds it


class SavedSlot(NamedTuple):
    """A slot as data, which any engine for the same problem and labels can load."""

    record: tuple[object, ...]
    action_probabilities: np.ndarray
    state: object


class Engine:
    """All that learners and estimators see of a problem. It counts every step and reset.

    After a step, a slot's record holds what happened, with the cell of the new observation and
    whether `event` holds there. Its row of `action_probabilities` holds those of `policy`, by
    default uniform over the allowed actions. With a `discount`, episodes end at random.
    Scripts can steer a compiled simulator's draws and, if `steerable`, those of any other.

    Compiled drivers take `machine`, which `reserve` replaces. One engine serves one thread.
    """

    def __init__(
        self,
        problem: Problem,
        seed: Seed,
        *,
        cells: Cells | None = None,
        event: Event | None = None,
        policy: PolicyLike = None,
        discount: float = 1.0,
        learning: bool = False,
        steerable: bool = False,
    ) -> None:
        self.problem = problem
        self.cells = Cells() if cells is None else cells
        self.discount = float(discount)
        self.rng = np.random.default_rng(seed)
        backend = backend_for(problem, self.rng, learning=learning, steerable=steerable)
        labels = Labels(problem, self.cells, event, policy)
        self._slots: CompiledSlots | PythonSlots
        if isinstance(backend, CompiledBackend):
            self._slots = CompiledSlots(backend, labels)
        else:
            self._slots = PythonSlots(backend, labels)
        self._seed_other_generators()
        self._build_machine()

    @property
    def compiled(self) -> bool:
        return isinstance(self._slots, CompiledSlots)

    @property
    def actions(self) -> int:
        return self.problem.actions

    @property
    def steps(self) -> int:
        """Simulator steps so far, with each reset counted as one."""
        return int(self.machine.steps[0])

    @property
    def python_steps(self) -> int:
        """Those in which Python had a part, and so held the interpreter's lock."""
        return self._slots.python_steps

    @property
    def episodes(self) -> int:
        """Those that the simulator has ended so far."""
        return int(self.machine.episodes[0])

    @property
    def records(self) -> np.ndarray:
        return self.machine.records

    @property
    def action_probabilities(self) -> np.ndarray:
        return self.machine.action_probabilities

    @property
    def audit(self) -> Audit | None:
        """What repeats the replay check. A compiled state hides nothing, so it has none."""
        return self._slots.audit if isinstance(self._slots, PythonSlots) else None

    @audit.setter
    def audit(self, audit: Audit | None) -> None:
        if isinstance(self._slots, PythonSlots):
            self._slots.audit = audit

    def reserve(self, count: int) -> None:
        """Make sure that the slots below `count` exist."""
        old = self.machine
        if count > len(old.records):
            more = max(count - len(old.records), len(old.records))
            probabilities = grown(old.action_probabilities, more, 1 / self.actions)
            self._set_slots(grown(old.records, more), probabilities, grown(old.compiled.rows, more))

    def reset(self, slots: Indices) -> np.ndarray:
        """Begin an episode in each slot, and give copies of their records."""
        batch = self._batch(slots)
        self.records["is_reset"][batch] = True
        return self._execute(batch)

    def advance(self, slots: Indices, actions: Indices | int) -> np.ndarray:
        """Step each slot once, and give copies of their records."""
        batch = self._batch(slots)
        self.records["is_reset"][batch] = False
        self.machine.actions[:, 0][batch] = actions
        return self._execute(batch)

    def blaming_draws(self) -> AbstractContextManager[None]:
        """Within this, a step that fails after an extreme scripted draw says which draw it was."""
        cursor = self._slots.cursor
        if cursor is None:
            return nullcontext()
        return blaming(cursor, self.problem.name, self._faulty_script)

    def copy(self, sources: Indices, targets: Indices) -> None:
        """Copy slot by slot, in order."""
        pairs = np.array([sources, targets], np.int64)
        if pairs.size and not 0 <= pairs.min() <= pairs.max() < len(self.records):
            raise IndexError("A slot was not reserved.")
        copy_all(self.machine, pairs[0], pairs[1])

    def observations(self, slots: Indices) -> list[Observation]:
        return self._slots.observations(slots)  # type: ignore[arg-type]

    def allowed(self, slots: Indices) -> np.ndarray:
        """By slot and action, whether the policy may take it: by default, whether it is allowed."""
        return self.action_probabilities[slots] > 0

    def save(self, slots: Indices) -> list[SavedSlot]:
        records = self.records[slots].tolist()
        states = map(self._slots.save, slots)
        return list(map(SavedSlot, records, self.action_probabilities[slots], states))

    def load(self, slots: Indices, saved: Sequence[SavedSlot]) -> None:
        for slot, (record, probabilities, state) in zip(slots, saved, strict=True):
            self.records[slot] = record
            self.action_probabilities[slot] = probabilities
            self._slots.load(slot, state)

    def reseed(self, seed: Seed) -> None:
        self.rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        self._seed_other_generators()

    def __getstate__(self) -> dict[str, Any]:
        """All but the addresses, which mean nothing in another process."""
        machine = self.machine
        names = "problem", "cells", "discount", "rng", "_slots"
        return {
            "fields": {name: getattr(self, name) for name in names},
            "slots": (machine.records, machine.action_probabilities, machine.compiled.rows),
            "scripts": machine.scripts if machine.scripts.any() else 0.0,
            "counts": (self.steps, self.episodes),
            "positions": list(map(position, self.problem.generators.known)),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["fields"])
        for generator, place in zip(
            self.problem.generators.known, state["positions"], strict=False
        ):
            move(generator, place)
        self._build_machine()
        self.machine.steps[0], self.machine.episodes[0] = state["counts"]
        self.machine.scripts[:] = state["scripts"]
        self._set_slots(*state["slots"])

    def _faulty_script(self) -> np.ndarray:
        """The scripted draws of a step that gave an impossible number, if there is one."""
        records = self.records
        total = abs(records["reward"]) + abs(records["tally"]) + records["duration"]
        for record in records[~np.isfinite(total) | (records["duration"] < 0)]:
            draws = min(record["draws"], record["script_length"])
            return self.machine.scripts[record["script_row"], :draws]
        return np.zeros(0)

    def _batch(self, slots: Indices) -> np.ndarray:
        batch = np.ascontiguousarray(slots, np.int64)
        if len(batch) > len(self.records):
            raise IndexError("A batch has more slots than are reserved.")
        return batch

    def _execute(self, batch: np.ndarray) -> np.ndarray:
        self.records["script_length"][batch] = 0
        execute_all(self.machine, batch)
        return self.records.take(batch)

    def _seed_other_generators(self) -> None:
        if others := self.problem.generators.known:
            jumped = self.rng.bit_generator.jumped()  # type: ignore[attr-defined]
            reseed(others, np.random.Generator(jumped))

    def _build_machine(self) -> None:
        """One with no slots. The engine keeps alive all that it holds the addresses of."""
        self._on_pending, self._on_copy = self._slots.on_pending, self._slots.on_copy
        self._unboxed_rng = np.zeros(_GENERATOR_WORDS, np.int64)
        lend_generator(self.rng, self._unboxed_rng.ctypes.data)
        self.machine: Machine = Machine(
            records=np.zeros(0, RECORD),
            action_probabilities=np.zeros((0, self.actions)),
            steps=np.zeros(1, np.int64),
            scripts=np.zeros((SCRIPTS, MAX_DRAWS)),
            episodes=np.zeros(1, np.int64),
            actions=np.zeros((0, ACTION_WIDTH)),
            pending=np.zeros(0, np.int64),
            discount=self.discount,
            generator=self._unboxed_rng.ctypes.data,
            on_pending=id(self._on_pending),
            on_copy=id(self._on_copy),
            compiled=self._slots.compiled_part(),
        )
        self._slots.connect(self.machine)

    def _set_slots(self, records: np.ndarray, probabilities: np.ndarray, rows: np.ndarray) -> None:
        """Take these arrays, and make those that hold nothing between steps fit them."""
        size, compiled = len(records), self.machine.compiled
        keys = np.zeros((size, compiled.keys.shape[1]), np.int64) if compiled.projector else rows
        self.machine = self.machine._replace(
            records=records,
            action_probabilities=probabilities,
            actions=np.zeros((size, ACTION_WIDTH)),
            pending=np.zeros(size, np.int64),
            compiled=compiled._replace(rows=rows, keys=keys),
        )
        self._slots.connect(self.machine)
