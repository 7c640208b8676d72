"""Events: functions that say whether something holds at an observation."""

import numpy as np

from fvac.errors import FvacError
from fvac.observations import Event, Observation

_FLAGS = np.bool_, int, np.integer, type(None)


def holds(event: Event, observation: Observation) -> bool:
    return as_flag(event(observation), observation)


def as_flag(answer: object, observation: Observation) -> bool:
    """What an event gave, as a boolean. Text or a list would pass for True whatever it held."""
    if isinstance(answer, _FLAGS) or (np.asarray(answer, object).size == 1 and answer in (0, 1)):
        return bool(answer)
    raise FvacError(f"The event must give True or False, but gave {answer!r} for {observation!r}.")
