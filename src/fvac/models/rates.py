"""A Markov model given by its transitions and their rates: simulated, and solved exactly."""

import math
from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import lru_cache
from inspect import isgenerator
from typing import Any, NamedTuple, Self

import numpy as np

from fvac.draws import FLOOR, floored, is_scripted, weigh_selection
from fvac.errors import FvacError, require_function
from fvac.jit import is_compiled, jitable, python_function, specialize
from fvac.jit.generators import inlined
from fvac.models.simulator import Simulator
from fvac.models.step import Outcome, outcome
from fvac.models.tabulation import ENTRY, MAX_STATES, Tabulation, point_mass, row_totals
from fvac.observations import State, hashable

_BAD_RATE = "The model gave a rate that is negative or not a finite number."


class Transition(NamedTuple):
    rate: float
    state: State
    reward: float
    done: bool
    tally: float


Transitions = Callable[..., Iterable[Transition]]


@jitable
def transition(
    rate: float, state: State, reward: float = 0.0, done: bool = False, tally: float = 0.0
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
        self, start: State, transitions: Transitions, actions: int = 1, **options: Any
    ) -> None:
        extra = () if options.get("parameters") is None else ("parameters",)
        require_function("transitions", transitions, "state", "action", *extra)
        self.transitions = transitions
        super().__init__(start, _jump(transitions), actions, **options)

    def interpreted(self) -> Self:
        twin = super().interpreted()
        twin.step = _jump(python_function(self.transitions))
        return twin

    def tabulate(self, most_states: int | None = None) -> Tabulation:
        """Made afresh each time, since the function may read variables that have changed."""
        if callable(self.start):
            raise FvacError("An exact solution needs a fixed start state, not a function.")
        states, entries = self._explore(most_states or MAX_STATES)
        rates = entries["probability"]
        if not ((rates > 0) & (rates < math.inf)).all():
            raise FvacError(_BAD_RATE)
        if not np.isfinite(entries["reward"]).all():
            raise FvacError("The model gave a reward that is not a finite number.")
        entries["duration"] = 1 / row_totals(entries, rates)
        entries["probability"] = rates * entries["duration"]
        observations = states
        if self.observe is not None:  # it may fill the same array each time
            observations = [deepcopy(self.observe(state)) for state in states]
        return Tabulation(entries, self.actions, point_mass(0, len(states)), observations)

    def _explore(self, most: int) -> tuple[list[State], np.ndarray]:
        """A breadth-first search: the states, and entries with rates in place of probabilities."""
        transitions, extra = _checked(self.transitions), self.extra
        states = [self.start]
        numbers = {hashable(self.start): 0}
        entries = []
        queue, queued = [0], {0}  # nothing follows an episode's end, so not all states get here
        for source in queue:
            if max(len(states), self.states or 0) > most:
                raise FvacError(
                    f"{self.name} has more than {most:,} states, too many to solve exactly."
                )
            state = states[source]
            for action in self._allowed(state):
                row = source * self.actions + action
                moves = [move for move in transitions(state, action, *extra) if move.rate]
                for rate, after, reward, done, tally in moves or [transition(1, state)]:
                    key = after if type(after) is int else hashable(after)
                    target = numbers.setdefault(key, len(states))
                    if target == len(states):
                        states.append(after)
                    if not done and target not in queued:
                        queued.add(target)
                        queue.append(target)
                    entries.append((row, rate, target, reward, 0.0, done, tally))
            if numbers.get(hashable(state)) != source:
                raise FvacError("transitions changed the state that it was given. Copy it first.")
        for end in set(range(len(states))) - queued:
            rows = range(end * self.actions, (end + 1) * self.actions)
            entries += [(row, 1.0, end, 0.0, 0.0, True, 0.0) for row in rows]
        return states, np.array(entries, ENTRY)

    def _allowed(self, state: State) -> Iterable[int]:
        if self.allowed is None:
            return range(self.actions)
        return np.flatnonzero(self.allowed(self.observation(state))).tolist()


def _checked(transitions: Transitions) -> Callable[..., tuple[Transition, ...]]:
    """The function as Python calls it, with its result checked."""

    def listed(*arguments: object) -> tuple[Transition, ...]:
        given: Any = transitions(*arguments)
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
def _jump(transitions: Transitions) -> Callable[..., Outcome]:
    """The step function of the jump chain: one draw selects a transition, by its rate.

    A scripted draw selects as `draws/given.py` says, by rates that are raised to a floor.
    """
    compiled = is_compiled(transitions)
    listed = inlined(transitions) if compiled else _checked(transitions)

    def step(state: State, action: int, rng: np.random.Generator, *extra: np.ndarray) -> Outcome:
        moves = listed(state, action, *extra)
        total = 0.0
        for move in moves:
            if not 0 <= move.rate < math.inf:
                raise FvacError(_BAD_RATE)
            total += move.rate
        scripted = is_scripted(rng)
        floor = FLOOR * total
        proposed_total = total
        if scripted:
            proposed_total = 0.0
            for move in listed(state, action, *extra) if compiled else moves:
                proposed_total += floored(move.rate, floor)
        point = rng.random() * proposed_total
        passed = 0.0
        for move in listed(state, action, *extra) if compiled else moves:  # a generator runs once
            proposed = floored(move.rate, floor) if scripted else move.rate
            passed += proposed
            if point < passed:
                if scripted:
                    weigh_selection(rng, move.rate / total, proposed / proposed_total)
                return outcome(move.state, move.reward, 1 / total, move.done, move.tally)
        return outcome(state)

    return specialize(step) if compiled else step
