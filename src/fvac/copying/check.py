"""Are copies of a simulator faithful and independent?

Faithful: given the same actions and random numbers, a copy does what the original did.
Independent: left alone, it draws random numbers of its own.
"""

from dataclasses import dataclass

from fvac.copying.audit import Audit
from fvac.copying.backend import COMPILED_ROWS, Backend
from fvac.copying.generators import seeded
from fvac.copying.replay import SPARE, Replayer, difference, positions, unfaithful
from fvac.errors import FvacError
from fvac.models.problem import AnyGenerator, OtherGenerators
from fvac.models.step import Step

MAX_STEPS = 300
_LENGTHS = (2, 4, 4, 4, 8, 16, 16, 16, 16, 16, 8, 8)  # of the replays, one after another
_SHORT, _LONG = 4, 16  # the steps in which two copies, or two episodes, are compared
_FOR_EPISODES = 2 * _LONG + 2  # the steps that are kept for the latter
_REPLAYS_PER_REWIND_TEST = 4
_MAIN = 0

_FIXED_AT_RESET = (
    "Its episodes differ, but copies of one episode never part: all that is random is fixed at "
    "the reset. If the state holds a seed or numbers drawn ahead, draw them in each step instead."
)
_IGNORES_RNG = (
    "The step draws from another generator than its rng argument, so the seed does not fix the "
    "result."
)


@dataclass(frozen=True)
class Check:
    """A check that passed. One that fails raises `FvacError`."""

    problem: str
    method: str  # how states are copied
    steps: int = 0
    replays: int = 0
    depth: int = 0  # the most steps from a reset that a replay reached
    diverged: bool = False  # whether copies, given the same actions, were seen to part
    episode_ended: bool = False  # whether one was seen to
    notes: tuple[str, ...] = ()

    def audit(self) -> Audit | None:
        """What repeats this check during a job. A compiled state hides nothing, so has none."""
        return Audit() if self.steps and self.method != COMPILED_ROWS else None


def check_copies(backend: Backend) -> Check:
    """It also finds the problem's other `generators`, and may make the backend copy more."""
    return _Checker(backend).run()


class _Checker:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.problem = backend.problem
        self.replayer = Replayer(backend)
        self.replays = 0
        self.depth = 0
        self.diverged = False
        self.drew = False  # whether a step was seen to draw a random number
        self.episode_ended = False
        self.notes: list[str] = []

    def run(self) -> Check:
        generators = self.backend.other_generators()
        self.problem.generators = OtherGenerators(generators)
        with seeded(generators, 0):
            self.problem.generators = OtherGenerators(generators, self._reset_reseeds(generators))
            self._replay_episodes()
            if not (self.diverged or self.drew or self.notes):
                self._compare_episodes()
        return Check(
            problem=self.problem.name,
            method=self.backend.copy_method,
            steps=self.replayer.steps,
            replays=self.replays,
            depth=self.depth,
            diverged=self.diverged,
            episode_ended=self.episode_ended,
            notes=(*self.notes, *self.backend.notes()),
        )

    def _reset_reseeds(self, generators: list[AnyGenerator]) -> bool:
        """Whether a reset makes a generator, or sets one to a fixed seed."""
        places = []
        for seed in range(2):
            with seeded(generators, seed):
                self.replayer.reset(_MAIN)
                places.append(set(positions(generators)))
        made = set(map(id, self.backend.other_generators())) - set(map(id, generators))
        return bool(made or places[0] & places[1])

    def _replay_episodes(self) -> None:
        """Go through episodes, replaying each stretch. After a mismatch, try a remedy."""
        last: Step | None = None
        depth = 0
        mismatch = None
        for seed, length in enumerate(_LENGTHS):
            if not self._can_afford(length):
                continue
            if last is None or last.ended:
                last = self.replayer.reset(_MAIN)
                depth = 0
            saved, steps, mismatch = self.replayer.replay(_MAIN, last, length, seed)
            if mismatch and not self.backend.opaque:
                self.notes.append(_IGNORES_RNG)
                return
            if mismatch:
                adopted = self.replayer.adopt_generators(saved, last, length, seed)
                if not (adopted or self.backend.copy_more()):
                    break
                last = None
                continue
            if self.replays % _REPLAYS_PER_REWIND_TEST == 0:
                self._require_no_rewind(saved)
            if not self.diverged and length <= _SHORT:
                self._compare_copies(saved, last, length, seed)
            last = steps[-1]
            depth += len(steps)
            self.replays += 1
            self.depth = max(self.depth, depth)
            self.episode_ended |= bool(last.ended)
        if mismatch:
            raise unfaithful(self.backend, mismatch)

    def _can_afford(self, length: int) -> bool:
        """A replay takes two resets and up to three walks, or four if copies are compared too."""
        walks = 4 if length <= _SHORT else 3
        return self.replayer.steps + walks * length + 2 <= MAX_STEPS - _FOR_EPISODES

    def _require_no_rewind(self, saved: object) -> None:
        """However the generators stand before a restore, it must not put any in a fixed place."""
        places = []
        for seed in range(2):
            with seeded(self.replayer.generators(SPARE), seed):
                self.backend.load(SPARE, saved)
                places.append(set(positions(self.replayer.generators(SPARE))))
        if places[0] & places[1]:
            raise FvacError(
                f"Copies of {self.problem.name} share their random numbers: restoring a state "
                "also rewinds a generator. Leave generators out of the state. See docs/copying.md."
            )

    def _compare_copies(self, saved: object, last: Step, length: int, seed: int) -> None:
        """Give two copies the same actions, and leave their generators alone."""
        walks = []
        for _ in range(2):
            self.backend.load(SPARE, saved)
            generators = self.replayer.generators(SPARE)
            before = positions(generators)
            walks.append(self.replayer.walk(SPARE, last, length, seed))
            self.drew |= positions(generators) != before
        self.diverged = difference(*walks) is not None

    def _compare_episodes(self) -> None:
        """No step drew a number. Then episodes that begin alike should go on alike."""
        walks = []
        for _ in range(2):
            first = self.replayer.reset(_MAIN)
            walks.append([first, *self.replayer.walk(_MAIN, first, _LONG, 0)])
        if difference(walks[0][:1], walks[1][:1]) or not difference(*walks):
            return
        if self.problem.objective in ("average", None) and not self.episode_ended:
            raise FvacError(
                f"Copies of {self.problem.name} share their random numbers. {_FIXED_AT_RESET} "
                'If its episodes do end, give the problem objective="episodic".'
            )
        self.notes.append(_FIXED_AT_RESET)
