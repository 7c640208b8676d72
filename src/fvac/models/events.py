"""Events: functions that say whether something holds at an observation."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from fvac.errors import FvacError, require_function
from fvac.observations import Event, Observation

_FLAGS = np.bool_, int, np.integer, type(None)

Measure = Callable[[Observation], float]


@dataclass(frozen=True)
class Threshold:
    """An event that also shows how near it is."""

    measure: Measure
    level: float
    sign: int  # 1 if it holds at the level and above, and -1 if below

    def __post_init__(self) -> None:
        require_function("measure", self.measure, "observation")
        if not (isinstance(self.level, Real) and math.isfinite(self.level)):
            raise FvacError(f"The level must be a finite number, not {self.level!r}.")

    def __call__(self, observation: Observation) -> bool:
        value = self.measure(observation)
        if not isinstance(value, Real) or math.isnan(value):
            raise FvacError(
                f"The measure must give a number, but gave {value!r} for {observation!r}."
            )
        return bool(self.sign * value >= self.sign * self.level)


def above(measure: Measure, level: float) -> Threshold:
    """The event `measure(observation) >= level`. The measure helps to steer toward it."""
    return Threshold(measure, level, 1)


def below(measure: Measure, level: float) -> Threshold:
    """The event `measure(observation) <= level`. The measure helps to steer toward it."""
    return Threshold(measure, level, -1)


def holds(event: Event, observation: Observation) -> bool:
    return as_flag(event(observation), observation)


def as_flag(answer: object, observation: Observation) -> bool:
    """What an event gave, as a boolean. Text or a list would pass for True whatever it held."""
    if isinstance(answer, _FLAGS) or (np.asarray(answer, object).size == 1 and answer in (0, 1)):
        return bool(answer)
    raise FvacError(f"The event must give True or False, but gave {answer!r} for {observation!r}.")
