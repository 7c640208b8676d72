"""A Markov model given by its transitions and their rates: simulated, and solved exactly."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from inspect import isgenerator
from typing import Any, NamedTuple, Self

import numpy as np
from numba.extending import is_jitted, register_jitable

from fvac.errors import FvacError, require_function
from fvac.jit import specialize
from fvac.jit.generators import inlined
from fvac.models.problem import Outcome, outcome
from fvac.models.simulator import Simulator
from fvac.models.tabulation import ENTRY, MAX_STATES, Tabulation
from fvac.observations import hashable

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
        extra = () if options.get("parameters") is None else ("parameters",)
        require_function("transitions", transitions, "state", "action", *extra)
        self.transitions = transitions
        super().__init__(start, _step(transitions), actions, **options)

    def interpreted(self) -> Self:
        twin = super().interpreted()
        twin.step = _step(getattr(self.transitions, "py_func", self.transitions))
        return twin

    def tabulate(self, most_states: int | None = None) -> Tabulation:
        """Made afresh each time, since the function may read variables that have changed."""
        if callable(self.start):
            raise FvacError("An exact solution needs a fixed start state, not a function.")
        states, moves = self._explore(most_states or MAX_STATES)
        table = np.array(moves, ENTRY)
        rates = table["probability"]
        if not ((rates > 0) & (rates < math.inf)).all():
            raise FvacError(_BAD_RATE)
        if not np.isfinite(table["reward"]).all():
            raise FvacError("The model gave a reward that is not a finite number.")
        table["duration"] = 1 / np.bincount(table["row"], rates)[table["row"]]
        rates *= table["duration"]
        observations = [self.observation(state) for state in states]
        return Tabulation(table, self.actions, np.eye(1, len(states))[0], observations)

    def _explore(self, most: int) -> tuple[list[Any], list[tuple[Any, ...]]]:
        """The states, and entries that hold rates. Nothing follows an episode's end."""
        states, numbers = [self.start], {hashable(self.start): 0}
        moves: list[tuple[Any, ...]] = []
        waiting, live, listed, extra = [0], {0}, _listing(self.transitions), self.extra
        for source in waiting:  # it grows as states are found
            if max(len(states), self.states or 0) > most:
                raise FvacError(
                    f"{self.name} has more than {most:,} states, too many to solve exactly."
                )
            state = states[source]
            for action in self._allowed(state):
                row, before = source * self.actions + action, len(moves)
                for rate, after, reward, done, tally in listed(state, action, *extra):
                    if rate:
                        key = after if type(after) is int else hashable(after)
                        if (target := numbers.setdefault(key, len(states))) == len(states):
                            states.append(after)
                        if not (done or target in live):
                            live.add(target)
                            waiting.append(target)
                        moves.append((row, rate, target, reward, 0, done, tally))
                if len(moves) == before:
                    moves.append((row, 1, source, 0, 0, False, 0))
            if numbers.get(hashable(state)) != source:
                raise FvacError("transitions changed the state that it was given. Copy it first.")
        for end in set(range(len(states))) - live:
            moves += [(end * self.actions + a, 1, end, 0, 0, True, 0) for a in range(self.actions)]
        return states, moves

    def _allowed(self, state: Any) -> Iterable[int]:
        if self.allowed is None:
            return range(self.actions)
        return np.flatnonzero(self.allowed(self.observation(state))).tolist()


def _listing(transitions: Callable[..., Any]) -> Callable[..., tuple[Transition, ...]]:
    """The function as Python calls it, with its result checked."""

    def listed(*arguments: Any) -> tuple[Transition, ...]:
        given = transitions(*arguments)
        moves = tuple(given) if hasattr(given, "__iter__") else (given,)
        for move in moves:
            if type(move) is not Transition:
                shown = moves if isgenerator(given) else given
                raise FvacError(
                    f"transitions must yield or list fvac.transition(rate, state), not {shown!r}."
                )
        return moves

    return listed


@lru_cache(maxsize=64)
def _step(transitions: Callable[..., Iterable[Transition]]) -> Callable[..., Outcome]:
    compiled = is_jitted(transitions)
    listed = inlined(transitions) if compiled else _listing(transitions)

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
