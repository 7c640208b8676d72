"""What a run may spend."""

import math
from dataclasses import dataclass, replace
from typing import Self

from fvac.errors import require_positive, step_budget

_TRIAL_ITERATIONS = 2  # that find a run's speed: the first may be mostly compiling
_TRIAL_STEPS = 700  # for each


@dataclass
class Clock:
    """The time that a run's iterations have taken."""

    iterations: int = 0
    seconds: float = 0.0
    warm_up: float = 0.0  # the first one's seconds, which do not count toward a limit
    speed: float = 0.0  # the last one's steps a second

    def add(self, steps: int, seconds: float) -> None:
        if not self.iterations:
            self.warm_up = seconds
        self.iterations += 1
        self.seconds += seconds
        self.speed = steps / seconds if seconds else math.inf


@dataclass(frozen=True)
class Budget:
    """A run ends at the first of these limits. With none, its method says when."""

    steps: int | None = None  # of the simulator, with each reset counted as one
    rel_error: float | None = None
    seconds: float | None = None

    @classmethod
    def of(
        cls, steps: float | None, *, rel_error: float | None = None, seconds: float | None = None
    ) -> Self:
        """From a user's arguments."""
        if rel_error is not None:
            require_positive("rel_error", rel_error)
        if seconds is not None:
            require_positive("seconds", seconds)
        return cls(step_budget(steps), rel_error, seconds)

    @property
    def is_open(self) -> bool:
        """Whether it would let a run go on for ever."""
        return self.steps is None and self.seconds is None

    def less(self, steps: int) -> Self:
        return self if self.steps is None else replace(self, steps=self.steps - steps)

    def steps_left(self, used: int, default: float = math.inf) -> float:
        """`default` is the method's own limit, for when the budget sets none."""
        return (default if self.steps is None else self.steps) - used

    def foreseen(self, used: int, clock: Clock) -> float:
        """Like `room`, but with no limit on time until the speed is known."""
        return (
            self.steps_left(used)
            if clock.iterations < _TRIAL_ITERATIONS
            else self.room(used, clock)
        )

    def room(self, used: int, clock: Clock) -> float:
        """The steps that both the limit on steps and that on time still allow."""
        if self.seconds is None:
            in_time = math.inf
        elif clock.iterations < _TRIAL_ITERATIONS:
            in_time = _TRIAL_STEPS
        else:
            in_time = clock.speed * (self.seconds + clock.warm_up - clock.seconds)
        return min(self.steps_left(used), in_time)
