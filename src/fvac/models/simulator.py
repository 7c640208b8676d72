"""A simulator given as a step function."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numba.extending import is_jitted

from fvac.copying.deep import duplicate
from fvac.copying.generators import is_generator
from fvac.copying.snapshots import Walker
from fvac.engine.compiled import CompiledBackend
from fvac.errors import FvacError, require_choice, require_count, require_function
from fvac.markov.objective import OBJECTIVES
from fvac.models.problem import COMPILED, Backend, Outcome, Problem, Step
from fvac.observations import scalars


class Simulator(Problem):
    """A user's own model. It runs compiled if `step`, and a `start` function, are under `njit`.

    Args:
        start: The first state, or a function `start(rng)` that draws it.
        step: `step(state, action, rng)`, returning `fvac.outcome(...)`. It may change `state`.
        actions: How many actions there are.
        observe: `observe(state)`: what policies, events and cells see. By default, the state.
        allowed: `allowed(observation)`: one boolean for each action. By default, all are.
        states: How many observations there are. Only the paper's methods need it.
        parameters: Numbers that `step` and `start` get as one more argument, an array.
            Changing them compiles nothing anew.
        objective: What `train` and `solve` maximise by default.
        event: The event that `estimate` and `solve` measure by default.
    """

    def __init__(
        self,
        start: Any,
        step: Callable[..., Outcome],
        actions: int = 1,
        *,
        observe: Callable[[Any], Any] | None = None,
        allowed: Callable[[Any], Any] | None = None,
        states: int | None = None,
        parameters: Sequence[float] | np.ndarray | None = None,
        objective: str = "average",
        event: Callable[[Any], bool] | None = None,
        name: str = "simulator",
    ) -> None:
        extra = () if parameters is None else ("parameters",)
        require_function("step", step, "state", "action", "rng", *extra)
        if callable(start):
            require_function("start", start, "rng", *extra)
        for role, given in (("observe", observe), ("allowed", allowed), ("event", event)):
            if given is not None:
                require_function(role, given, "state" if role == "observe" else "observation")
        require_count("actions", actions)
        require_choice("objective", objective, OBJECTIVES)
        if states is not None:
            require_count("states", states)
        self.start, self.step, self.observe = start, step, observe
        self.actions, self.allowed, self.states = actions, allowed, states
        try:
            self.parameters = None if parameters is None else np.array(parameters, float).ravel()
        except (TypeError, ValueError):
            raise FvacError(f"parameters must be a list of numbers, not {parameters!r}.") from None
        self.objective, self.event, self.name = objective, event, name
        self.fully_observed, self._twin_is_safe = observe is None, False

    @property
    def compiled(self) -> bool:  # type: ignore[override]
        return is_jitted(self.step) and (is_jitted(self.start) or not callable(self.start))

    def identity(self) -> tuple[Any, ...]:
        return *super().identity(), self.start, self.step, self.observe, self.parameters

    @property
    def copy_method(self) -> str:  # type: ignore[override]
        return COMPILED if self.compiled else "deep copy"

    @property
    def copies_are_safe(self) -> bool:  # type: ignore[override]
        """A built-in's are, and so are those of any compiled model of rates."""
        return self.step.__module__.startswith("fvac.") if self.compiled else self._twin_is_safe

    def interpreted(self) -> Self:
        """The same simulator in plain Python, for debugging."""
        twin = copy.copy(self)
        twin._twin_is_safe = self.copies_are_safe
        for name in ("start", "step", "observe"):
            setattr(twin, name, getattr(getattr(self, name), "py_func", getattr(self, name)))
        return twin

    def backend(self, rng: np.random.Generator, learning: bool) -> Backend | CompiledBackend:
        if not self.compiled:
            return PythonBackend(self, rng)
        return CompiledBackend(self.start, self.step, self.observe, self.parameters, self._sample)

    @property
    def real_valued(self) -> bool:  # type: ignore[override]
        return any(isinstance(leaf, float) for leaf in scalars(self.observation(self._sample)))

    @property
    def extra(self) -> tuple[np.ndarray, ...]:
        """What the user's functions get after their own arguments."""
        return () if self.parameters is None else (self.parameters,)

    def first_state(self, rng: np.random.Generator) -> Any:
        start = self.start(rng, *self.extra) if callable(self.start) else self.start
        return duplicate(start, rng)

    def observation(self, state: Any) -> Any:
        return duplicate(state if self.observe is None else self.observe(state))

    @cached_property
    def _sample(self) -> Any:
        """A start state, for its type and shape alone."""
        return self.first_state(np.random.default_rng(0))


class PythonBackend:
    """States of any kind. Copies share a state until one of them takes a step."""

    def __init__(self, simulator: Simulator, rng: np.random.Generator) -> None:
        self.simulator, self.rng, self.extra = simulator, rng, simulator.extra
        self.held: dict[int, list[Any]] = {}  # a state, and how many slots hold it

    def reset(self, slot: int) -> Step:
        self._hold(slot, [state := self.simulator.first_state(self.rng), 0])
        return self.simulator.observation(state), 0.0, 0.0, 0.0, False, False, None

    def advance(self, slot: int, action: int) -> Step:
        simulator, held = self.simulator, self.held[slot]
        if held[1] > 1:
            held[1] -= 1
            held = self.held[slot] = [duplicate(held[0], self.rng), 1]
        result = simulator.step(held[0], action, self.rng, *self.extra)
        if type(result) is not Outcome:
            raise FvacError(f"The step function must return fvac.outcome(...), not {result!r}.")
        held[0], reward, duration, done, tally = result
        seen = held[0] if simulator.observe is None else simulator.observe(held[0])
        seen = seen if type(seen) is int else duplicate(seen)
        return seen, reward, duration, tally, done, False, None

    def copy(self, source: int, target: int) -> None:
        self._hold(target, self.held[source])

    def save(self, slot: int) -> Any:
        return duplicate(self.held[slot][0], self.rng)

    def load(self, slot: int, state: Any) -> None:
        self._hold(slot, [duplicate(state, self.rng), 0])

    def generators(self, slot: int) -> list[Any]:
        found = Walker().reachable([self.held[slot][0]], [id(self.rng)])
        return [value for value in found if is_generator(type(value))]

    def _hold(self, slot: int, held: list[Any]) -> None:
        if slot in self.held:
            self.held[slot][1] -= 1
        self.held[slot] = held
        held[1] += 1
