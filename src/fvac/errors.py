"""The error that users see, and the checks of arguments that raise it."""

import inspect
import math
from collections.abc import Collection
from numbers import Integral, Real


class FvacError(Exception):
    """Something that the user can put right; the message says what."""


def require_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise FvacError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def require_probability(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise FvacError(f"{name} must be between 0 and 1, not {value!r}.")


def require_positive(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise FvacError(f"{name} must be a positive number, not {value!r}.")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise FvacError(f"Unknown {name} {value!r}. Choose from: {', '.join(choices)}.")


def require_function(name: str, value: object, *arguments: str) -> None:
    """It must take exactly these arguments, if it says what it takes."""
    requirement = f"{name} must be a function of ({', '.join(arguments)})"
    if not callable(value):
        raise FvacError(f"{requirement}, not {value!r}.")
    uncompiled = getattr(value, "py_func", value)
    try:
        inspect.signature(uncompiled, follow_wrapped=False).bind(*arguments)
    except (ValueError, NameError):  # a built-in that does not say, or a lazy annotation
        pass
    except TypeError:
        raise FvacError(f"{requirement}, not one of {inspect.signature(value)}.") from None


def step_budget(steps: float | None) -> int | None:
    """A budget as an integer, though it may be written as 1e6."""
    if steps is None:
        return None
    if isinstance(steps, float) and steps.is_integer():
        steps = int(steps)
    require_count("steps", steps)
    return int(steps)
