"""The cursor: a step's script, and how far its draws have got.

It is one array of floats, which Python and compiled code share, since either may call the other.
"""

import numpy as np

from fvac.errors import FvacError
from fvac.jit import inline
from fvac.jit.steerable import Cursor, cursor_of, has_cursor

MAX_DRAWS = 64  # in a script

DRAWS = 0  # made so far in this step
LENGTH = 1  # of the script; 0 if the step has none, and between steps
RATIO = 2  # the likelihood ratio of the selections among given probabilities
TAILS = 3  # the script's entries begin here,
METHODS = TAILS + MAX_DRAWS  # and here, the number of the method that took each

_RUNAWAY = 1_000_000
_RAN_AWAY = f"A steered step made more than {_RUNAWAY:,} draws, so it may never end."


def new_cursor() -> np.ndarray:
    return np.zeros(METHODS + MAX_DRAWS)


@inline
def begin_step(cursor: Cursor, scripts: np.ndarray, row: int, length: int) -> None:
    cursor[DRAWS] = 0.0
    cursor[LENGTH] = length
    cursor[RATIO] = 1.0
    for draw in range(length):
        cursor[TAILS + draw] = scripts[row, draw]


@inline
def end_step(cursor: Cursor) -> tuple[float, int]:
    """Give the step's likelihood ratio and its number of draws."""
    cursor[LENGTH] = 0.0
    return cursor[RATIO], int(cursor[DRAWS])


@inline
def is_scripted(rng: np.random.Generator) -> bool:
    """Whether the next draw is. The generator may be a plain one."""
    if not has_cursor(rng):
        return False
    cursor = cursor_of(rng)
    return cursor[DRAWS] < cursor[LENGTH]


@inline
def take_tail(cursor: Cursor, method: int) -> float:
    """The script's next entry."""
    draw = int(cursor[DRAWS])
    cursor[DRAWS] += 1
    cursor[METHODS + draw] = method
    return cursor[TAILS + draw]


@inline
def count_unscripted(cursor: Cursor, draws: int) -> None:
    cursor[DRAWS] += draws
    if cursor[LENGTH] > 0 and cursor[DRAWS] > _RUNAWAY:
        raise FvacError(_RAN_AWAY)
