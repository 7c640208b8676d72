"""What one iteration's updates learn from."""

import numpy as np

from fvac.learning.neural.replay import ReplayBuffer
from fvac.learning.neural.returns import Returns
from fvac.learning.neural.updates import Lessons, Paths

_LENGTH, _PATHS, _LESSONS = 16, 128, 64
_RECENCY = 4  # a lesson's age is a uniform number to this power
_CORRECTION = 8  # the weight of a choice that mends a failure of the actor's first one
_RARE = 0.1  # of transitions; commoner rewards are left to the critic


def _rounds(replay: ReplayBuffer) -> int:
    """Fewer for large observations, on which each costs several times as much."""
    return 16 if replay.rows["after"].shape[1] <= 32 else 8


def draw_paths(replay: ReplayBuffer, returns: Returns, rng: np.random.Generator) -> Paths:
    numbers = replay.paths(_rounds(replay) * _PATHS, _LENGTH, rng)
    numbers = numbers.reshape(_LENGTH, -1, _PATHS).swapaxes(0, 1)
    rows = replay[numbers]
    return Paths(
        before=rows["before"],
        allowed_before=rows["allowed_before"],
        actions=rows["action"],
        rewards=returns.rewards(rows).astype(np.float32),
        discounts=returns.discounts(rows).astype(np.float32),
        after=rows["after"],
        allowed_after=rows["allowed_after"],
        goes_on=rows["successor"] == np.roll(numbers, -1, axis=1),
    )


class Teacher:
    """Keeps the ancestry of each rare reward that a search has found, for the actor to imitate."""

    def __init__(self, replay: ReplayBuffer) -> None:
        self.replay = replay
        self.numbers = np.zeros(0, int)  # of transitions, the latest found last
        self.prizes = np.zeros(0)  # what each led to, in the simulator's own units

    def collect(self, searched: np.ndarray, returns: Returns) -> None:
        kept = self.numbers >= self.replay.oldest
        numbers, prizes = [self.numbers[kept]], [self.prizes[kept]]
        centred = returns.rewards(self.replay[searched])
        if np.count_nonzero(centred > 0) <= _RARE * len(centred):
            for number, prize in zip(searched[centred > 0], centred[centred > 0], strict=True):
                path = np.array(self.replay.ancestry(number), int)
                repeats = np.where(self.replay[path]["is_retry"], _CORRECTION, 1)
                numbers.append(np.repeat(path, repeats))
                prizes.append(np.full(len(numbers[-1]), prize * returns.scale))
        self.numbers, self.prizes = np.concatenate(numbers), np.concatenate(prizes)

    def draw(self, rng: np.random.Generator) -> Lessons:
        """Recent lessons are the likelier, since a better actor guided their searches."""
        count = len(self.numbers)
        shape = _rounds(self.replay), _LENGTH, _LESSONS if count else 0
        ages = count * rng.random(shape) ** _RECENCY
        chosen = count - 1 - ages.astype(int)
        rows = self.replay[self.numbers[chosen]]
        weights = self.prizes[chosen] / self.prizes.max(initial=0)
        return Lessons(rows["before"], rows["action"], weights.astype(np.float32))
