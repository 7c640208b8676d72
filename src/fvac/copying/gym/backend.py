"""Many slots on one environment object, which takes each slot's state in turn."""

import traceback
from typing import TYPE_CHECKING, Any

import numpy as np

from fvac.copying.gym.saving import Saved
from fvac.copying.snapshots import Entry, restore
from fvac.errors import FvacError
from fvac.models.problem import Step

if TYPE_CHECKING:
    from fvac.copying.gym.environment import Environment


class EnvironmentBackend:
    """A snapshot never changes, so copies share it. It is taken only once it is needed."""

    def __init__(self, problem: "Environment", rng: np.random.Generator, learning: bool) -> None:
        self.problem, self.rng = problem, rng
        self.afresh = learning and not problem.sees_time
        self.snapshots: dict[int, list[Entry] | None] = {}  # None: it is in the environment only
        self.elapsed: dict[int, int] = {}
        self.live: int | None = None  # the slot whose state the environment has
        self._step, self._keep, self._take = problem.inner.step, problem.keep, problem.copier.take
        self._action: Any = problem.spaces.action
        self._limit = problem.outer_limit
        if type(start := problem.spaces.start) is int:
            self._action = start.__add__
        self._mask = problem.spaces.mask
        self._anchors = {**problem.anchors, "rng": rng}

    def __reduce__(self) -> tuple[Any, ...]:
        self.park()
        state = Saved(self._anchors, self.snapshots), self.elapsed
        return type(self), (self.problem, self.rng, self.afresh), state

    def __setstate__(self, state: tuple[Saved, dict[int, int]]) -> None:
        self.snapshots, self.elapsed = dict(state[0].content_for(self._anchors)), state[1].copy()

    def reset(self, slot: int) -> Step:
        if slot != self.live:
            self._enter(slot)
        self.snapshots[slot], self.elapsed[slot] = None, 0
        seed = int(self.rng.integers(2**31)) if self.problem.reseeds else None
        try:
            observation, info = self.problem.inner.reset(seed=seed)
            observation, mask = self._keep(observation), info.get("action_mask")
        except Exception as error:
            raise self._failure("A reset", error) from error
        self.problem.core._np_random = self.rng
        return observation, 0.0, 0.0, 0.0, False, False, None if mask is None else self._mask(mask)

    def advance(self, slot: int, action: int) -> Step:
        if slot != self.live:
            self._enter(slot)
        self.snapshots[slot] = None
        self.elapsed[slot] = elapsed = self.elapsed[slot] + 1
        try:
            observation, reward, terminated, truncated, info = self._step(self._action(action))
            observation, reward = self._keep(observation), float(reward)
            truncated = not terminated and (bool(truncated) or elapsed >= self._limit)
            mask = info.get("action_mask")
        except Exception as error:
            raise self._failure(f"A step with action {self._action(action)}", error) from error
        if mask is not None:
            mask = self._mask(mask)
        duration, tally = info.get("step_duration", 1.0), info.get("step_tally", 0.0)
        return observation, reward, duration, tally, bool(terminated), truncated, mask

    def copy(self, source: int, target: int) -> None:
        snapshots = self.snapshots
        if snapshots[source] is None:
            snapshots[source] = self._take()
        snapshots[target] = snapshots[source]
        self.elapsed[target] = 0 if self.afresh else self.elapsed[source]
        if target == self.live:
            self.live = None

    def save(self, slot: int) -> Any:
        if self.snapshots[slot] is None:
            self.snapshots[slot] = self._take()
        return Saved(self._anchors, self.snapshots[slot]), self.elapsed[slot]

    def load(self, slot: int, state: Any) -> None:
        saved, self.elapsed[slot] = state
        self.snapshots[slot] = saved.content_for(self._anchors)
        if slot == self.live:
            self.live = None

    def generators(self, slot: int) -> list[Any]:
        if slot != self.live:
            self._enter(slot)
        return [found for found in self.problem.copier.generators() if found is not self.rng]

    def park(self) -> None:
        """Keep the live slot's state, since the environment is about to get another."""
        if self.live is not None and self.snapshots.get(self.live, ()) is None:
            self.snapshots[self.live] = self._take()
        self.live = None

    def _enter(self, slot: int) -> None:
        problem = self.problem
        if problem.holder is self:
            self.park()
        else:
            problem.lend(self)
        if slot in self.snapshots:
            restore(self.snapshots[slot])  # type: ignore[arg-type]
            if problem.clocks and self.afresh and not self.elapsed[slot]:
                for layer, name in problem.clocks:
                    setattr(layer, name, 0)
        problem.core._np_random = self.rng
        self.live = slot

    def _failure(self, what: str, error: Exception) -> FvacError:
        _, *inside = traceback.extract_tb(error.__traceback__)
        place = "".join(f" ({frame.filename}, line {frame.lineno})" for frame in inside[-1:])
        cause = f"{type(error).__name__}: {error}{place}"
        return FvacError(f"{what} of {self.problem.name} failed: {cause}")
