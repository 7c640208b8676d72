"""The engine: a simulator's states in integer slots, stepped in batches and labelled."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fvac.errors import FvacError
from fvac.particles.machine import Machine, advance_all, copy_all, lend_generator
from fvac.particles.memo import new_memo
from fvac.particles.opaque import OpaqueSlots
from fvac.policies.policy import action_probabilities
from fvac.simulators.cells import Cells
from fvac.simulators.compiled import CompiledBackend
from fvac.simulators.contract import RESET, SLOT, Problem
from fvac.simulators.randomness import move, position, reseed

Slots = Sequence[int] | np.ndarray
_SLOT_ARRAYS = ("slots", "choices", "rows")


class Engine:
    """All that learners and estimators see of a problem.

    After a step, a slot's record holds what happened, with the cell of the new observation and
    the flags (0 to 255) that `event` gives it; its row of `choices` holds the probabilities of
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
        self.compiled = isinstance(self.backend, CompiledBackend)
        self.audit: Any = None  # what repeats the replay check, if anything does
        self._opaque = OpaqueSlots(self)
        self._seed_others()
        self._connect()

    def __getstate__(self) -> dict[str, Any]:
        """All but the addresses, which mean nothing in another process."""
        arrays = {name: getattr(self.machine, name) for name in (*_SLOT_ARRAYS, "steps", "pending")}
        left_out = {"_on_pending", "_on_copy", "_lent"}
        left_out |= {"backend"} if self.compiled else set()
        return {name: vars(self)[name] for name in vars(self).keys() - left_out} | {
            "machine": arrays,
            "_positions": list(map(position, self.problem.generators)),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for pair in zip(self.problem.generators, vars(self).pop("_positions"), strict=False):
            move(*pair)
        if self.compiled:
            self.backend = self.problem.backend(self.rng, False)
        self._connect(**state["machine"])

    def _connect(self, **arrays: Any) -> None:
        self._on_pending = self._label_pending if self.compiled else self._opaque.step
        self._on_copy = self._opaque.copy
        self._lent = np.zeros(16, np.int64)
        lend_generator(self.rng, self._lent.ctypes.data)
        self.machine: Machine = self._new_machine()._replace(**arrays)
        self._opaque.connect()

    def _new_machine(self) -> Machine:
        rows = self.backend if self.compiled else None
        return Machine(
            slots=np.zeros(0, SLOT),
            choices=np.zeros((0, self.actions)),
            steps=np.zeros(1, np.int64),
            rows=np.zeros((0, rows.words if rows else 0), np.int64),
            pending=np.zeros(0, np.int64),
            memo=new_memo(rows.words - rows.key_start if rows else 0, self.actions),
            parameters=rows.parameters if rows else np.zeros(0),
            origin=rows.origin if rows else np.zeros(0, np.int64),
            survival=float(self.problem.survival),
            generator=self._lent.ctypes.data,
            stepper=rows.address if rows else 0,
            on_pending=id(self._on_pending),
            on_copy=id(self._on_copy),
        )

    @property
    def actions(self) -> int:
        return self.problem.actions

    @property
    def steps(self) -> int:
        """Simulator steps so far, with each reset counted as one."""
        return int(self.machine.steps[0])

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
            self.machine = old._replace(
                slots=grown(old.slots, more),
                choices=grown(old.choices, more, 1 / self.actions),
                rows=grown(old.rows, more),
                pending=grown(old.pending, more),
            )
            self._opaque.connect()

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
            saved["latest"] = [self._opaque.latest[slot] for slot in slots]
        return saved

    def load(self, slots: Slots, saved: dict[str, Any]) -> None:
        for name in _SLOT_ARRAYS:
            getattr(self.machine, name)[slots] = saved[name]
        if not self.compiled:
            self._opaque.latest.update(zip(slots, saved["latest"], strict=True))
            for slot, state in zip(slots, saved["states"], strict=True):
                self.backend.load(slot, state)

    def observations(self, slots: Slots) -> list[Any]:
        if self.compiled:
            return self.backend.observations(self.machine.rows[slots])
        return [self._opaque.latest[slot][0] for slot in slots]

    def _label_pending(self, first: int, last: int) -> None:
        batch = self.machine.pending[first:last]
        observations = self.observations(batch)
        self.slots["cell"][batch] = list(map(self.cells.number, observations))
        if self.event is not None:
            self.slots["event"][batch] = list(map(self.event, observations))
        if self.policy is not None or self.problem.allowed is not None:
            self.label_choices(batch, observations, [None] * len(batch))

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


def grown(array: np.ndarray, more: int, fill: Any = 0) -> np.ndarray:
    """The array with `more` rows added."""
    result = np.full((len(array) + more, *array.shape[1:]), fill, array.dtype)
    result[: len(array)] = array
    return result
