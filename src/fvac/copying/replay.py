"""Experiments on a backend's slots: run a state, restore it, and run it again."""

import pickle
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fvac.copying.generators import every_generator, position, seeded
from fvac.errors import FvacError
from fvac.models.problem import BAD_DURATION, BAD_REWARD, Backend, Problem, Step
from fvac.observations import hashable

SPARE = -1  # a slot that no driver uses
_FIELDS = "observation", "reward", "duration", "tally", "terminated", "truncated", "action mask"


class Replay(NamedTuple):
    saved: Any  # the state that it began from
    steps: list[Step]  # what the original did
    difference: str | None  # the first thing that the copy did otherwise


class Trial:
    """Counts the steps that it takes. Equal seeds give equal actions and random numbers."""

    def __init__(self, problem: Problem, backend: Backend, rng: np.random.Generator) -> None:
        self.problem, self.backend, self.rng = problem, backend, rng
        self.steps = 0

    def generators(self, slot: int) -> list[Any]:
        return [self.rng, *self.problem.generators, *self.backend.generators(slot)]

    def reset(self, slot: int) -> Step:
        self.steps += 1
        return self.backend.reset(slot)

    def walk(self, slot: int, last: Step, length: int, seed: int) -> list[Step]:
        """Take allowed actions that `seed` picks, up to the end of the episode."""
        chooser, steps = random.Random(seed), [last]
        while len(steps) <= length and not ended(steps[-1]):
            observation, *_, mask = steps[-1]
            mask = mask if self.problem.allowed is None else self.problem.allowed(observation)
            actions: Any = range(self.problem.actions) if mask is None else np.flatnonzero(mask)
            if not len(actions):
                raise FvacError(f"No action is allowed at the observation {observation!r}.")
            self.steps += 1
            steps.append(self.backend.advance(slot, int(chooser.choice(actions))))
            _require_numbers(steps[-1])
        return steps[1:]

    def replay(self, slot: int, last: Step, length: int, seed: int) -> Replay:
        """Walk the original; then, after a reset, a copy. It takes up to 2 * length + 1 steps."""
        saved = self.backend.save(slot)
        with seeded(self.generators(slot), seed):
            steps = self.walk(slot, last, length, seed)
            self.reset(SPARE)
        for name in self.problem.changed_constants()[:1]:
            return Replay(saved, steps, f"{name} was taken to be constant, but it changed")
        try:
            self.backend.load(SPARE, saved)
            with seeded(self.generators(SPARE), seed):
                return Replay(saved, steps, difference(steps, self.walk(SPARE, last, length, seed)))
        except Exception as error:
            return Replay(saved, steps, f"the copy failed ({error})")

    def replay_aside(self, slot: int, last: Step, length: int, seed: int) -> str | None:
        """Replay in up to 3 * length + 1 steps, then put the slot and the generators back."""
        with seeded(self.generators(slot), seed):
            saved, _, found = self.replay(slot, last, length, seed)
            excused = found and self.adopt_generators(saved, last, length, seed)
            self.backend.load(slot, saved)
        return None if excused else found

    def adopt_generators(self, saved: Any, last: Step, length: int, seed: int) -> bool:
        """Find the generators, anywhere in the process, that a walk uses and no seed controls."""
        self.backend.load(SPARE, saved)
        everything = every_generator()
        before = positions(everything)
        with seeded(self.generators(SPARE), seed):
            try:
                self.walk(SPARE, last, length, seed)
            except Exception:
                return False
        pairs = zip(everything, before, positions(everything), strict=True)
        found = [generator for generator, old, new in pairs if old != new]
        self.problem.generators = [*self.problem.generators, *found]
        return bool(found)


def ended(step: Step) -> bool:
    return step[4] or step[5]


def positions(generators: list[Any]) -> list[bytes]:
    return [pickle.dumps(position(generator)) for generator in generators]


def difference(original: Sequence[Step], copy: Sequence[Step]) -> str | None:
    for number, (first, second) in enumerate(zip(original, copy, strict=False), 1):
        for name, one, other in zip(_FIELDS, first, second, strict=True):
            if not _same(one, other):
                return (
                    f"at step {number} the {name} was {one!r:.200}, but {other!r:.200} in the copy"
                )
    return None


def _same(one: Any, other: Any) -> bool:
    try:
        return hashable(one) == hashable(other)
    except FvacError:  # objects that only the user's cell function can read
        return True


def _require_numbers(step: Step) -> None:
    observation, reward, duration, tally, *_ = step
    if not np.isfinite(reward + tally):
        raise FvacError(BAD_REWARD)
    if not 0 <= duration < np.inf:
        raise FvacError(BAD_DURATION)
    if isinstance(observation, float) and np.isnan(observation):
        raise FvacError(f"The simulator gave an observation with NaN: {observation!r}.")


def unfaithful(problem: Problem, what: str) -> FvacError:
    return FvacError(
        f"Copies of {problem.name} are not faithful: {what}. Either part of its state is out of "
        "reach (in an extension module, a class attribute or a global), or it draws numbers that "
        f"no seed controls. {problem.advice_on_copies()} See docs/copying.md."
    )
