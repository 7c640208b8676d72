"""What the user is told when a step fails after an extreme draw that a script gave it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from fvac.draws.cursor import DRAWS, LENGTH, METHODS, TAILS, end_step
from fvac.draws.laws import LAWS, SELECTION
from fvac.errors import FvacError
from fvac.jit.steerable import Cursor

_EXTREME = 1e-3  # a tail probability
_UNKNOWN = -99  # a method


@contextmanager
def blaming(cursor: Cursor, name: str, faulty_script: Callable[[], np.ndarray]) -> Iterator[None]:
    """A step that raises never ends, so the cursor still holds its script.

    One that ends with an impossible number is found later. `faulty_script` then gives its draws.
    """
    end_step(cursor)
    try:
        yield
    except Exception as error:
        if len(script := faulty_script()):
            cursor[DRAWS] = cursor[LENGTH] = len(script)
            for draw, tail in enumerate(script):
                cursor[TAILS + draw], cursor[METHODS + draw] = tail, _UNKNOWN
        consumed = range(int(min(cursor[DRAWS], cursor[LENGTH])))
        extreme = [draw for draw in consumed if abs(cursor[TAILS + draw]) < _EXTREME]
        if not extreme:
            raise
        draw = min(extreme, key=lambda draw: abs(cursor[TAILS + draw]))
        cause = error
        if isinstance(error, FvacError) and isinstance(error.__cause__, Exception):
            cause = error.__cause__  # a backend has wrapped the user's own
        raise FvacError(
            f"A step or reset of {name} failed after fvac steered {_describe(cursor, draw)}. "
            "The simulator must handle every value that its draws can take: if this one makes no "
            f"sense in the model, bound it with min or max. {type(cause).__name__}: {cause}"
        ) from cause
    finally:
        end_step(cursor)


def _describe(cursor: Cursor, draw: int) -> str:
    tail = cursor[TAILS + draw]
    method = int(cursor[METHODS + draw])
    side = "lower" if tail > 0 else "upper"
    if method == SELECTION:
        outcome = "first" if tail > 0 else "last"
        return (
            f"its draw number {draw + 1} (a choice among given probabilities) to the {side} "
            f"tail of {abs(tail):.2g}, which selects the {outcome} possible outcome"
        )
    named = "" if method == _UNKNOWN else f" (rng.{LAWS[method].name})"
    return (
        f"its draw number {draw + 1}{named} far into the {side} tail. "
        f"A draw that extreme has a probability of {abs(tail):.2g}"
    )
