"""Many slots on one environment object, which takes each slot's state in turn."""

import traceback
from typing import Protocol, cast

import numpy as np

from fvac.copying.backend import Backend
from fvac.copying.gym.copiers import ADVICE
from fvac.copying.gym.loan import Loan
from fvac.copying.gym.saving import Saved
from fvac.copying.snapshots import Entry, restore
from fvac.errors import FvacError
from fvac.models.problem import AnyGenerator, Problem
from fvac.models.spaces import Spaces
from fvac.models.step import Step

_DISCIPLINED = {"gymnasium", "minigrid", "fvac"}  # their classes draw from `np_random` alone


class _Lender(Protocol):
    loan: Loan
    spaces: Spaces


class EnvironmentBackend(Backend):
    """A snapshot never changes, so copies share it. It is taken only once it is needed."""

    advice = ADVICE

    def __init__(self, problem: Problem, rng: np.random.Generator, learning: bool) -> None:
        self.problem = problem
        self.rng = rng
        self.loan = loan = cast(_Lender, problem).loan
        self.spaces = spaces = cast(_Lender, problem).spaces
        self.restarts_clock = learning and not loan.layers.show_time
        self.snapshots: dict[int, list[Entry] | None] = {}  # None: it is in the environment only
        self.elapsed: dict[int, int] = {}
        self.live: int | None = None  # the slot whose state the environment has
        self._anchors = {**loan.anchors, "rng": rng}
        # These are needed at every step, so they are looked up once.
        self._step = loan.layers.all[0].step
        self._keep = loan.keep_observation
        self._limit = loan.layers.outer_limit
        self._action = spaces.start.__add__ if type(spaces.start) is int else spaces.action

    def __reduce__(self) -> tuple[object, ...]:
        self.park()
        state = Saved(self._anchors, self.snapshots), self.elapsed
        return type(self), (self.problem, self.rng, self.restarts_clock), state

    def __setstate__(self, state: tuple[Saved, dict[int, int]]) -> None:
        snapshots, elapsed = state
        self.snapshots = dict(snapshots.content_for(self._anchors))
        self.elapsed = elapsed.copy()

    def reset(self, slot: int) -> Step:
        if slot != self.live:
            self._enter(slot)
        self.snapshots[slot] = None
        self.elapsed[slot] = 0
        seed = None
        if self.problem.generators.reseeded:  # by NumPy's own method, which no script steers
            seed = int(np.random.Generator.integers(self.rng, 2**31))
        try:
            observation, info = self.loan.layers.all[0].reset(seed=seed)
            observation = self._keep(observation)
            mask = info.get("action_mask")
        except Exception as error:
            raise self._failure("A reset", error) from error
        self.loan.core._np_random = self.rng
        return Step(observation, mask=None if mask is None else self.spaces.mask(mask))

    def advance(self, slot: int, action: int) -> Step:
        if slot != self.live:
            self._enter(slot)
        self.snapshots[slot] = None
        self.elapsed[slot] = elapsed = self.elapsed[slot] + 1
        try:
            observation, reward, terminated, truncated, info = self._step(self._action(action))
            step = Step(
                self._keep(observation),
                float(reward),
                info.get("step_duration", 1.0),
                info.get("step_tally", 0.0),
                bool(terminated),
                not terminated and (bool(truncated) or elapsed >= self._limit),
            )
        except Exception as error:
            raise self._failure(f"A step with action {self._action(action)}", error) from error
        mask = info.get("action_mask")
        return step if mask is None else Step(*step[:-1], mask=self.spaces.mask(mask))

    def copy(self, source: int, target: int) -> None:
        self.snapshots[target] = self._snapshot(source)
        self.elapsed[target] = 0 if self.restarts_clock else self.elapsed[source]
        if target == self.live:
            self.live = None

    def save(self, slot: int) -> tuple[Saved, int]:
        return Saved(self._anchors, self._snapshot(slot)), self.elapsed[slot]

    def load(self, slot: int, saved: object) -> None:
        snapshot, self.elapsed[slot] = cast(tuple[Saved, int], saved)
        self.snapshots[slot] = snapshot.content_for(self._anchors)
        if slot == self.live:
            self.live = None

    def park(self) -> None:
        """Keep the live slot's state, since the environment is about to get another."""
        if self.live in self.snapshots:
            self._snapshot(self.live)
        self.live = None

    @property
    def copy_method(self) -> str:
        return self.loan.copier.method

    def generators(self, slot: int) -> list[AnyGenerator]:
        if slot != self.live:
            self._enter(slot)
        return [found for found in self.loan.copier.generators() if found is not self.rng]

    def other_generators(self) -> list[AnyGenerator]:
        homes = {type(layer).__module__.partition(".")[0] for layer in self.loan.layers.all}
        if homes <= _DISCIPLINED:
            return []
        held = self.loan.copier.generators(spaces=True)
        own = [generator for generator in held if generator is not self.loan.core._np_random]
        return [*super().other_generators(), *own]

    def changed_constants(self) -> list[str]:
        return self.loan.copier.changed_constants()

    def copy_more(self) -> bool:
        return self.loan.copier.copy_more()

    def notes(self) -> list[str]:
        names = self.loan.copier.costly_fields()
        if not names:
            return []
        return [
            f"Each copy has to look through {', '.join(names)}. If that never changes, "
            f"fvac.Environment(env, constants={names}) runs faster."
        ]

    def _snapshot(self, slot: int) -> list[Entry]:
        snapshot = self.snapshots[slot]
        if snapshot is None:
            snapshot = self.snapshots[slot] = self.loan.copier.take()
        return snapshot

    def _enter(self, slot: int) -> None:
        """Put the slot's state, if it has one, into the environment."""
        loan = self.loan
        if loan.borrower is self:
            self.park()
        else:
            loan.lend(self)
        if slot in self.snapshots:
            restore(self._snapshot(slot))
            if self.restarts_clock and not self.elapsed[slot]:
                for clock in loan.layers.clocks:
                    setattr(clock.layer, clock.field, 0)
        loan.core._np_random = self.rng
        self.live = slot

    def _failure(self, what: str, error: Exception) -> FvacError:
        _, *inside = traceback.extract_tb(error.__traceback__)
        place = f" ({inside[-1].filename}, line {inside[-1].lineno})" if inside else ""
        cause = f"{type(error).__name__}: {error}{place}"
        return FvacError(f"{what} of {self.problem.name} failed: {cause}")
