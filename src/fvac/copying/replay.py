"""Experiments on a backend's slots: run a state, restore it, and run it again."""

import math
import pickle
import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fvac.copying.backend import Backend
from fvac.copying.generators import every_generator, position, seeded
from fvac.errors import FvacError
from fvac.models.problem import AnyGenerator
from fvac.models.step import Step, require_finite, require_mask
from fvac.observations import hashable

SPARE = -1  # a slot that no driver uses
_SPOKEN = {"mask": "action mask", "likelihood_ratio": "likelihood ratio"}


class Replay(NamedTuple):
    saved: object  # the state that it began from
    steps: list[Step]  # what the original did
    difference: str | None  # the first thing that the copy did otherwise


class Replayer:
    """Counts the steps that it takes. Equal seeds give equal actions and random numbers."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.problem = backend.problem
        self.steps = 0

    def generators(self, slot: int) -> list[AnyGenerator]:
        return [self.backend.rng, *self.problem.generators.known, *self.backend.generators(slot)]

    def reset(self, slot: int) -> Step:
        self.steps += 1
        return self.backend.reset(slot)

    def walk(self, slot: int, last: Step, length: int, seed: int) -> list[Step]:
        """Take allowed actions that `seed` picks, up to the end of the episode."""
        chooser = random.Random(seed)
        steps: list[Step] = []
        while len(steps) < length and not last.ended:
            action = chooser.choice(self._allowed(last))
            self.steps += 1
            last = self.backend.advance(slot, action)
            require_finite(last)
            if isinstance(last.observation, float) and math.isnan(last.observation):
                raise FvacError("The simulator gave an observation with NaN: nan.")
            steps.append(last)
        return steps

    def replay(self, slot: int, last: Step, length: int, seed: int) -> Replay:
        """Walk the original; then, after a reset, a copy. It takes up to 2 * length + 1 steps."""
        saved = self.backend.save(slot)
        with seeded(self.generators(slot), seed):
            steps = self.walk(slot, last, length, seed)
            self.reset(SPARE)
        if change := changed_constant(self.backend):
            return Replay(saved, steps, change)
        try:
            self.backend.load(SPARE, saved)
            with seeded(self.generators(SPARE), seed):
                return Replay(saved, steps, difference(steps, self.walk(SPARE, last, length, seed)))
        except Exception as error:
            return Replay(saved, steps, f"the copy failed ({error})")

    def replay_aside(self, slot: int, last: Step, length: int, seed: int) -> str | None:
        """Replay in up to 3 * length + 1 steps, then put the slot and the generators back."""
        with seeded(self.generators(slot), seed):
            saved, _, mismatch = self.replay(slot, last, length, seed)
            if mismatch and self.adopt_generators(saved, last, length, seed):
                mismatch = None
            self.backend.load(slot, saved)
        return mismatch

    def adopt_generators(self, saved: object, last: Step, length: int, seed: int) -> bool:
        """Find the generators, anywhere in the process, that a walk uses and no seed controls."""
        self.backend.load(SPARE, saved)
        everything = every_generator()
        before = positions(everything)
        with seeded(self.generators(SPARE), seed):
            try:
                self.walk(SPARE, last, length, seed)
            except Exception:
                return False
        moves = zip(everything, before, positions(everything), strict=True)
        found = [generator for generator, old, new in moves if old != new]
        others = self.problem.generators
        self.problem.generators = others._replace(known=[*others.known, *found])
        return bool(found)

    def _allowed(self, last: Step) -> Sequence[int]:
        allowed = self.problem.allowed
        mask = last.mask if allowed is None else allowed(last.observation)
        if mask is None:
            return range(self.problem.actions)
        require_mask(mask, self.problem.actions)
        if not np.any(mask):
            raise FvacError(f"No action is allowed at the observation {last.observation!r}.")
        return np.flatnonzero(mask).tolist()


def positions(generators: Sequence[AnyGenerator]) -> list[bytes]:
    return [pickle.dumps(position(generator)) for generator in generators]


def difference(original: Sequence[Step], copy: Sequence[Step]) -> str | None:
    for number, (first, second) in enumerate(zip(original, copy, strict=False), 1):
        for field, one, other in zip(Step._fields, first, second, strict=True):
            if not _same(one, other):
                name = _SPOKEN.get(field, field)
                return (
                    f"at step {number} the {name} was {one!r:.200}, but {other!r:.200} in the copy"
                )
    return None


def changed_constant(backend: Backend) -> str | None:
    names = backend.changed_constants()
    return f"{names[0]} was taken to be constant, but it changed" if names else None


def unfaithful(backend: Backend, mismatch: str) -> FvacError:
    return FvacError(
        f"Copies of {backend.problem.name} are not faithful: {mismatch}. Either part of its state "
        "is out of reach (in an extension module, a class attribute or a global), or it draws "
        f"numbers that no seed controls. {backend.advice} See docs/copying.md."
    )


def _same(one: object, other: object) -> bool:
    try:
        return hashable(one) == hashable(other)
    except FvacError:  # objects that only the user's cell function can read
        return True
