"""A simulator given as a step function."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fvac.draws import SteerableGenerator
from fvac.errors import FvacError, require_choice, require_count, require_function
from fvac.jit import is_compiled, python_function
from fvac.markov.objective import OBJECTIVES
from fvac.models.problem import Problem
from fvac.models.step import Outcome
from fvac.observations import Allowed, Event, Observation, State, scalars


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
        start: State,
        step: Callable[..., Outcome],
        actions: int = 1,
        *,
        observe: Callable[[State], Observation] | None = None,
        allowed: Allowed | None = None,
        states: int | None = None,
        parameters: ArrayLike | None = None,
        objective: str = "average",
        event: Event | None = None,
        name: str = "simulator",
    ) -> None:
        extra = () if parameters is None else ("parameters",)
        require_function("step", step, "state", "action", "rng", *extra)
        if callable(start):
            require_function("start", start, "rng", *extra)
        if observe is not None:
            require_function("observe", observe, "state")
        if allowed is not None:
            require_function("allowed", allowed, "observation")
        if event is not None:
            require_function("event", event, "observation")
        if states is not None:
            require_count("states", states)
        require_count("actions", actions)
        require_choice("objective", objective, OBJECTIVES)
        self.start = start
        self.step = step
        self.actions = actions
        self.observe = observe
        self.allowed = allowed
        self.states = states
        self.parameters = None if parameters is None else _as_floats(parameters)
        self.objective = objective
        self.event = event
        self.name = name
        self.fully_observed = observe is None
        # fvac's own compiled steps, those of rates and tables included, hide nothing from a copy.
        self.copies_are_safe = self.compiled and step.__module__.startswith("fvac.")

    @property
    def compiled(self) -> bool:
        return is_compiled(self.step) and (is_compiled(self.start) or not callable(self.start))

    def interpreted(self) -> Self:
        """The same simulator in plain Python, for debugging."""
        twin = copy.copy(self)
        twin.start = python_function(self.start)
        twin.step = python_function(self.step)
        twin.observe = python_function(self.observe)
        return twin

    def identity(self) -> tuple[object, ...]:
        return *super().identity(), self.start, self.step, self.observe, self.parameters

    @property
    def real_valued(self) -> bool:  # type: ignore[override]
        return any(isinstance(value, float) for value in scalars(self.observation(self.example)))

    @property
    def extra(self) -> tuple[np.ndarray, ...]:
        """What the user's functions get after their own arguments."""
        return () if self.parameters is None else (self.parameters,)

    def first_state(self, rng: np.random.Generator) -> State:
        """It may be the user's own object: copy it before a step."""
        return self.start(rng, *self.extra) if callable(self.start) else self.start

    def observation(self, state: State) -> Observation:
        """It may be part of the state: copy it before a step."""
        return state if self.observe is None else self.observe(state)

    @cached_property
    def example(self) -> State:
        """A start state, for its type and shape alone."""
        return self.first_state(SteerableGenerator(np.random.PCG64(0)))


def _as_floats(parameters: ArrayLike) -> np.ndarray:
    try:
        return np.array(parameters, float).ravel()
    except (TypeError, ValueError):
        raise FvacError(f"parameters must be a list of numbers, not {parameters!r}.") from None
