"""A Markov model given by its transitions and their rates: simulated, and solved exactly."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numba.extending import is_jitted, register_jitable

from fvac.errors import FvacError
from fvac.jit import specialize
from fvac.simulators.cells import hashable
from fvac.simulators.contract import Outcome, outcome
from fvac.simulators.function import Simulator
from fvac.simulators.generators import inlined
from fvac.simulators.tabulation import ENTRY, MAX_STATES, Tabulation

_BAD_RATE = "The model gave a rate that is negative or not a finite number."


class Transition(NamedTuple):
    rate: float
    state: Any
    reward: float
    done: bool
    tally: float


@register_jitable
def transition(
    rate: float, state: Any, reward: float = 0.0, done: bool = False, tally: float = 0.0
) -> Transition:
    """Something that can happen next: at `rate`, move to `state` and earn `reward`."""
    return Transition(rate * 1.0, state, reward * 1.0, bool(done), tally * 1.0)


class RateModel(Simulator):
    """A simulator from `transitions(state, action)`, which yields or returns `fvac.transition`s.

    A step lasts its mean time, 1 / (the sum of the rates), so rates that sum to 1 are the
    probabilities of a discrete-time model. A state with no transition is absorbing. The function
    must not change `state`. The other arguments are those of `Simulator`.
    """

    def __init__(
        self,
        start: Any,
        transitions: Callable[..., Iterable[Transition]],
        actions: int = 1,
        **options: Any,
    ) -> None:
        self.transitions = transitions
        super().__init__(start, _step(transitions), actions, **options)

    def interpreted(self) -> Self:
        twin = super().interpreted()
        twin.step = _step(getattr(self.transitions, "py_func", self.transitions))
        return twin

    def tabulate(self) -> Tabulation:
        return self._tabulation

    @cached_property
    def _tabulation(self) -> Tabulation:
        if callable(self.start):
            raise FvacError("An exact solution needs a fixed start state, not a function.")
        states, numbers, entries = [self.start], {hashable(self.start): 0}, []
        for source, state in enumerate(states):  # it grows as states are found
            if max(len(states), self.states or 0) > MAX_STATES:
                raise FvacError(
                    f"{self.name} has more than {MAX_STATES:,} states, too many to solve exactly."
                )
            for action, probability, duration, move in self._moves(state):
                after = numbers.setdefault(hashable(move.state), len(states))
                if after == len(states):
                    states.append(move.state)
                row = source * self.actions + action
                entries.append(
                    (row, probability, after, move.reward, duration, move.done, move.tally)
                )
        table = np.array(entries, ENTRY)
        if not np.isfinite(table["reward"]).all():
            raise FvacError("The model gave a reward that is not a finite number.")
        observations = [self.observation(state) for state in states]
        return Tabulation(table, self.actions, np.eye(1, len(states))[0], observations)

    def _moves(self, state: Any) -> Iterator[tuple[int, float, float, Transition]]:
        """Each allowed action's transitions, with their probability and the step's duration."""
        mask = self.allowed(self.observation(state)) if self.allowed else [True] * self.actions
        for action in np.flatnonzero(mask).tolist():
            moves = [move for move in self.transitions(state, action, *self.extra) if move.rate]
            if not all(0 < move.rate < math.inf for move in moves):
                raise FvacError(_BAD_RATE)
            moves = moves or [transition(1.0, state)]
            total = math.fsum(move.rate for move in moves)
            yield from ((action, move.rate / total, 1 / total, move) for move in moves)


@lru_cache(maxsize=64)
def _step(transitions: Callable[..., Iterable[Transition]]) -> Callable[..., Outcome]:
    compiled = is_jitted(transitions)
    listed = inlined(transitions) if compiled else lambda *given: tuple(transitions(*given))

    def step(state: Any, action: int, rng: np.random.Generator, *extra: Any) -> Outcome:
        moves, total = listed(state, action, *extra), 0.0
        for move in moves:
            if not 0 <= move.rate < math.inf:
                raise FvacError(_BAD_RATE)
            total += move.rate
        point, passed = rng.random() * total, 0.0
        for move in listed(state, action, *extra) if compiled else moves:
            passed += move.rate
            if point < passed:
                return outcome(move.state, move.reward, 1 / total, move.done, move.tally)
        return outcome(state)

    return specialize(step) if compiled else step
