"""The engine: a simulator's states in integer slots, stepped in batches and labelled."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.extending import is_jitted

from fvac.arrays import grown
from fvac.copying.generators import move, position, reseed
from fvac.engine.machine import Machine, advance_all, copy_all, lend_generator
from fvac.engine.memo import new_memo
from fvac.engine.opaque import OpaqueSlots
from fvac.engine.rows import RowSlots
from fvac.errors import FvacError
from fvac.models.problem import RESET, SLOT, Problem
from fvac.partitions.cells import Cells
from fvac.partitions.projection import TERM, Projection
from fvac.policies.policy import action_probabilities

Slots = Sequence[int] | np.ndarray
_SLOT_ARRAYS = ("slots", "choices", "rows")


class Engine:
    """All that learners and estimators see of a problem.

    After a step, a slot's record holds what happened, with the cell of the new observation and
    whether `event` holds there; its row of `choices` holds the probabilities of
    `policy` (by default uniform over the allowed actions). Compiled drivers take `machine`, which
    `reserve` replaces. One engine serves one thread.
    """

    def __init__(
        self,
        problem: Problem,
        seed: Any,
        *,
        cells: Cells | None = None,
        event: Callable[[Any], Any] | None = None,
        policy: Any = None,
        learning: bool = False,
    ) -> None:
        self.problem, self.event, self.policy = problem, event, policy
        self.cells = Cells() if cells is None else cells
        self.rng = np.random.default_rng(seed)
        self.backend: Any = problem.backend(self.rng, learning)
        self.compiled, self.ruled = problem.compiled, not (policy is problem.allowed is None)
        self.audit: Any = None  # what repeats the replay check, if anything does
        self._half: Any = RowSlots(self) if self.compiled else OpaqueSlots(self)
        self._seed_others()
        self._connect()

    def __getstate__(self) -> dict[str, Any]:
        """All but the addresses, which mean nothing in another process."""
        arrays = {name: getattr(self.machine, name) for name in (*_SLOT_ARRAYS, "steps")}
        left_out = {"_callbacks", "_lent", *(("backend", "_half") if self.compiled else ())}
        return {name: vars(self)[name] for name in vars(self).keys() - left_out} | {
            "machine": arrays,
            "_positions": list(map(position, self.problem.generators)),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for pair in zip(self.problem.generators, vars(self).pop("_positions"), strict=False):
            move(*pair)
        if self.compiled:
            self.backend, self._half = self.problem.backend(self.rng, False), RowSlots(self)
        self._connect(**state["machine"])

    def _connect(self, **arrays: Any) -> None:
        self._callbacks = self._half.step, None if self.compiled else self._half.copy
        self._lent = np.zeros(16, np.int64)
        lend_generator(self.rng, self._lent.ctypes.data)
        no_rows = np.zeros((0, 0), np.int64)
        self.machine: Machine = Machine(
            slots=np.zeros(0, SLOT),
            choices=np.zeros((0, self.actions)),
            steps=np.zeros(1, np.int64),
            rows=no_rows,
            keys=no_rows,
            pending=np.zeros(0, np.int64),
            memo=new_memo(0, self.actions),
            parameters=np.zeros(0),
            origin=np.zeros(0, np.int64),
            terms=np.zeros(0, TERM),
            bounds=no_rows,
            asking=True,
            survival=float(self.problem.survival),
            generator=self._lent.ctypes.data,
            stepper=0,
            projector=0,
            on_pending=id(self._callbacks[0]),
            on_copy=id(self._callbacks[1]),
        )._replace(**self._compiled_fields() if self.compiled else {})
        self._set_slots(**arrays)

    def _compiled_fields(self) -> dict[str, Any]:
        """Labels are remembered by observation or, if the cells are a `Projection`, by cell."""
        backend, cell = self.backend, self.cells.partition
        event = self.event if is_jitted(self.event) else None
        projector = backend.projector(event) if isinstance(cell, Projection) else 0
        fields, words = {}, backend.words - backend.key_start
        if isinstance(cell, Projection) and projector:
            fields, words = {"terms": cell.terms, "bounds": cell.bounds}, cell.width + 1
        return fields | {
            "rows": np.zeros((0, backend.words), np.int64),
            "keys": np.zeros((0, words), np.int64),
            "memo": new_memo(words, self.actions),
            "parameters": backend.parameters,
            "origin": backend.origin,
            "asking": bool(projector) and (self.ruled or self.event is not event),
            "stepper": backend.address,
            "projector": projector,
        }

    def _set_slots(self, **arrays: Any) -> None:
        """Take these arrays, and make those that hold nothing between steps fit them."""
        machine = self.machine._replace(**arrays)
        size, words = len(machine.slots), machine.keys.shape[1]
        keys = np.zeros((size, words), np.int64) if machine.projector else machine.rows
        self.machine = machine._replace(keys=keys, pending=np.zeros(size, np.int64))
        self._half.connect()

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
        return self._half.labelled if self.compiled else self.steps

    @property
    def slots(self) -> np.ndarray:
        return self.machine.slots

    @property
    def choices(self) -> np.ndarray:
        return self.machine.choices

    def reserve(self, count: int) -> None:
        """Make sure that the slots below `count` exist."""
        old = self.machine
        if count > len(old.slots):
            more = max(count, 2 * len(old.slots)) - len(old.slots)
            self._set_slots(
                slots=grown(old.slots, more),
                choices=grown(old.choices, more, 1 / self.actions),
                rows=grown(old.rows, more),
            )

    def reseed(self, seed: Any) -> None:
        self.rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        self._seed_others()

    def _seed_others(self) -> None:
        if self.problem.generators:
            jumped = self.rng.bit_generator.jumped()  # type: ignore[attr-defined]
            reseed(self.problem.generators, np.random.Generator(jumped))

    def reset(self, slots: Slots) -> np.ndarray:
        return self.advance(slots, RESET)

    def advance(self, slots: Slots, actions: Slots | int) -> np.ndarray:
        """Step each slot once, and return copies of their records."""
        batch = np.ascontiguousarray(slots, np.int64)
        if len(batch) > len(self.slots):
            raise IndexError("A batch has more slots than are reserved.")
        self.slots["action"][batch] = actions
        advance_all(self.machine, batch)
        return self.slots[batch]

    def copy(self, sources: Slots, targets: Slots) -> None:
        """Copy slot by slot, in order."""
        pairs = np.array([sources, targets], np.int64)
        if pairs.size and not 0 <= pairs.min() <= pairs.max() < len(self.slots):
            raise IndexError("A slot was not reserved.")
        copy_all(self.machine, pairs[0], pairs[1])

    def save(self, slots: Slots) -> dict[str, Any]:
        """These slots as data that any engine for the same problem, with these cells, can load."""
        saved = {name: getattr(self.machine, name)[slots] for name in _SLOT_ARRAYS}
        if not self.compiled:
            saved["states"] = [self.backend.save(slot) for slot in slots]
            saved["latest"] = [self._half.latest[slot] for slot in slots]
        return saved

    def load(self, slots: Slots, saved: dict[str, Any]) -> None:
        for name in _SLOT_ARRAYS:
            getattr(self.machine, name)[slots] = saved[name]
        if not self.compiled:
            self._half.latest.update(zip(slots, saved["latest"], strict=True))
            for slot, state in zip(slots, saved["states"], strict=True):
                self.backend.load(slot, state)

    def observations(self, slots: Slots) -> list[Any]:
        return self._half.observations(slots)

    def label_choices(self, batch: Slots, observations: list[Any], masks: list[Any]) -> None:
        if self.problem.allowed is not None:
            masks = list(map(self.problem.allowed, observations))
        table = np.ones((len(batch), self.actions), bool)
        for row, mask in enumerate(masks):
            if mask is not None and np.shape(mask) != (self.actions,):
                raise FvacError(
                    f"A mask needs a boolean for each of {self.actions} actions: {mask}"
                )
            table[row] = True if mask is None else mask
        table[self.slots["terminated"][batch] & ~table.any(axis=1)] = True
        spaces = self.problem.spaces
        self.choices[batch] = action_probabilities(self.policy, observations, table, spaces)
