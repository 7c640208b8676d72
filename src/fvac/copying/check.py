"""`fvac.check`: are copies of a simulator faithful and independent?"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from fvac.copying.audit import Audit
from fvac.copying.generators import seeded
from fvac.copying.replay import SPARE, Trial, difference, ended, positions, unfaithful
from fvac.engine.engine import Engine
from fvac.errors import FvacError
from fvac.models.problem import COMPILED, RESET, Problem, Step
from fvac.problems import catalog

MAX_STEPS = 300
_LENGTHS = (2, 4, 4, 4, 8, 16, 16, 16, 16, 16, 8, 8)  # of the replays, one after another
_SHORT, _LONG = 4, 16  # the steps in which two copies, or two episodes, are compared
_KEPT = 2 * _LONG + 2
_MAIN = 0


@dataclass(frozen=True)
class Check:
    """A check that passed. One that fails raises `FvacError`."""

    problem: str
    method: str  # how states are copied
    steps: int = 0
    replays: int = 0
    depth: int = 0  # the most steps from a reset that a replay reached
    diverged: bool = False  # whether copies, given the same actions, were seen to part
    notes: tuple[str, ...] = ()

    def audit(self) -> Audit | None:
        """What repeats this check during a job. A compiled state hides nothing, so has none."""
        return Audit() if self.steps and self.method != COMPILED else None


def check(problem: Any) -> Check:
    """Replay a simulator from copies taken in mid-episode, in at most 300 steps."""
    with checked(catalog.problem(problem), always=True) as result:
        return result


@contextmanager
def checked(problem: Problem, wanted: bool = True, always: bool = False) -> Iterator[Check]:
    """Check a problem for a job. Afterwards, put the user's objects and generators back."""
    outer = problem.generators, problem.reseeds  # of a job whose callback has begun this one
    try:
        problem.generators, problem.reseeds = (), False
        if not always and (not wanted or problem.copies_are_safe):
            yield Check(problem.name, problem.copy_method)
        else:
            result = _Examination(problem).result()
            problem.release()
            with seeded(list(problem.generators), 0):
                yield result
            for name in problem.changed_constants():
                raise unfaithful(problem, f"{name} was taken to be constant, but it changed")
    finally:
        problem.generators, problem.reseeds = outer
        problem.release()


class _Examination:
    def __init__(self, problem: Problem) -> None:
        engine = Engine(problem, 0)
        self.problem, self.compiled = problem, engine.compiled
        self.backend: Any = _CompiledSlots(engine) if engine.compiled else engine.backend
        self.trial = Trial(problem, self.backend, engine.rng)
        self.replays = self.depth = 0
        self.diverged = self.drew = self.ended = False
        self.notes: list[str] = []

    def result(self) -> Check:
        problem = self.problem
        problem.generators = () if self.compiled else problem.other_generators()
        with seeded(list(problem.generators), 0):
            self._watch_resets()
            self._replay_episodes()
            if not (self.diverged or self.drew or self.notes):
                self._compare_episodes()
        self.notes += problem.notes_on_copies()
        counts = self.trial.steps, self.replays, self.depth
        return Check(problem.name, problem.copy_method, *counts, self.diverged, tuple(self.notes))

    def _watch_resets(self) -> None:
        """See whether a reset makes a generator, or sets one to a fixed seed."""
        problem, places = self.problem, []
        for seed in range(2):
            with seeded([*problem.generators], seed):
                self.trial.reset(_MAIN)
                places.append(set(positions([*problem.generators])))
        made = set(map(id, problem.other_generators())) - set(map(id, problem.generators))
        problem.reseeds = not self.compiled and bool(made or places[0] & places[1])

    def _replay_episodes(self) -> None:
        """Go through episodes, replaying each stretch. After a mismatch, try a remedy."""
        trial, last, depth, doubt = self.trial, None, 0, None
        for seed, length in enumerate(_LENGTHS):
            if trial.steps + (4 if length <= _SHORT else 3) * length + 2 > MAX_STEPS - _KEPT:
                continue
            if last is None or ended(last):
                last, depth = trial.reset(_MAIN), 0
            saved, steps, doubt = trial.replay(_MAIN, last, length, seed)
            if doubt and self.compiled:
                self.notes.append(_IGNORES_RNG)
                return
            if doubt:
                found = trial.adopt_generators(saved, last, length, seed)
                if not (found or self.problem.copy_more()):
                    break
                last = None
                continue
            if self.replays % 4 == 0:
                self._require_fresh_numbers(saved)
            if not self.diverged and length <= _SHORT:
                self._compare_copies(saved, last, length, seed)
            self.replays, depth, last = self.replays + 1, depth + len(steps), steps[-1]
            self.depth, self.ended = max(self.depth, depth), self.ended or ended(last)
        if doubt:
            raise unfaithful(self.problem, doubt)

    def _require_fresh_numbers(self, saved: Any) -> None:
        """However the generators stand before a restore, it must not put any in a fixed place."""
        places = []
        for seed in range(2):
            with seeded(self.trial.generators(SPARE), seed):
                self.backend.load(SPARE, saved)
                places.append(set(positions(self.trial.generators(SPARE))))
        if places[0] & places[1]:
            raise FvacError(
                f"Copies of {self.problem.name} share their random numbers: restoring a state "
                "also rewinds a generator. Leave generators out of the state. See docs/copying.md."
            )

    def _compare_copies(self, saved: Any, last: Step, length: int, seed: int) -> None:
        """Give two copies the same actions, and leave their generators alone."""
        walks = []
        for _ in range(2):
            self.backend.load(SPARE, saved)
            generators = self.trial.generators(SPARE)
            before = positions(generators)
            walks.append(self.trial.walk(SPARE, last, length, seed))
            self.drew = self.drew or positions(generators) != before
        self.diverged = difference(*walks) is not None

    def _compare_episodes(self) -> None:
        """No step drew a number. Then episodes that begin alike should go on alike."""
        walks = []
        for _ in range(2):
            first = self.trial.reset(_MAIN)
            walks.append([first, *self.trial.walk(_MAIN, first, _LONG, 0)])
        if difference(walks[0][:1], walks[1][:1]) or not difference(*walks):
            return
        if self.problem.objective == "average" and not self.ended:
            raise FvacError(f"Copies of {self.problem.name} share their random numbers. {_FIXED}")
        self.notes.append(_FIXED)


_FIXED = (
    "Its episodes differ, but copies of one episode never part: all that is random is fixed at "
    "the reset. If the state holds a seed or numbers drawn ahead, draw them in each step instead."
)
_IGNORES_RNG = (
    "The step draws from another generator than its rng argument, so the seed does not fix the "
    "result."
)


class _CompiledSlots:
    """A compiled simulator's engine, in the form of a backend with two slots."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        engine.reserve(2)

    def reset(self, slot: int) -> Step:
        return self.advance(slot, RESET)

    def advance(self, slot: int, action: int) -> Step:
        _, reward, duration, tally, done, *_ = self.engine.advance([slot % 2], action).item()
        return self.engine.observations([slot % 2])[0], reward, duration, tally, done, False, None

    def copy(self, source: int, target: int) -> None:
        self.engine.copy([source % 2], [target % 2])

    def save(self, slot: int) -> Any:
        return self.engine.save([slot % 2])

    def load(self, slot: int, state: Any) -> None:
        self.engine.load([slot % 2], state)

    def generators(self, slot: int) -> list[Any]:
        return []
