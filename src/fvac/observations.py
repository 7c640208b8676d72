"""Observations as keys, and as numbers.

An observation is whatever a simulator shows: numbers, strings, arrays, dataclasses, or containers
of them. `hashable` makes it a key, and `leaves` is the one walk that flattens it.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import astuple, is_dataclass
from typing import Any, TypeAlias

import numpy as np

from fvac.errors import FvacError

# These belong to the user's model, so fvac cannot know their types.
State: TypeAlias = Any
Observation: TypeAlias = Any
Action: TypeAlias = Any  # in the simulator's own space; inside fvac, actions are numbered
Mask: TypeAlias = Any  # a flag for each action, in any container

Event: TypeAlias = Callable[[Observation], object]
Allowed: TypeAlias = Callable[[Observation], Mask]

_REAL_KINDS = "biuf"  # NumPy's codes for booleans, integers and floats
_PLAIN_NUMBERS = frozenset({int, float})


def hashable(value: Observation) -> Hashable:
    """Plain numbers, strings and nested tuples, equal whenever the values are."""
    if type(value) is int or isinstance(value, str | bytes | None):
        return value
    if isinstance(value, tuple | list):
        return tuple([item if type(item) is int else hashable(item) for item in value])
    if isinstance(value, np.ndarray | np.generic):
        return tuple(value.ravel().tolist()) if value.ndim else value.item()
    if isinstance(value, Mapping):
        return tuple((name, hashable(value[name])) for name in sorted(value))
    if isinstance(value, set):
        return frozenset(value)
    if is_dataclass(value) and not isinstance(value, type):
        return hashable(astuple(value))
    if type(value).__hash__ in (None, object.__hash__):
        raise FvacError(
            f"Observations of type {type(value).__name__} cannot be compared by value. "
            "Give observe= or cell= a function that returns numbers, strings or tuples of them."
        )
    return value


def leaves(value: Observation) -> Iterator[Hashable | np.ndarray]:
    """The arrays of numbers and the single values, in a fixed order. A name counts as text."""
    if isinstance(value, np.ndarray) and value.dtype.kind in _REAL_KINDS:
        yield value
    elif isinstance(value, tuple | list):
        for item in value:
            yield from leaves(item)
    elif isinstance(value, Mapping):
        for name in sorted(value):
            yield str(name)
            yield from leaves(value[name])
    elif isinstance(key := hashable(value), tuple):
        yield from leaves(key)
    else:
        yield key


def scalars(observation: Observation) -> list[Hashable]:
    """The single values, text included, with each array spread out."""
    values: list[Hashable] = []
    for leaf in leaves(observation):
        if isinstance(leaf, np.ndarray):
            values += leaf.ravel().tolist()
        else:
            values.append(leaf)
    return values


def numbers(observation: Observation) -> list[float]:
    """The numbers alone. This is asked at every step, so the commonest kinds skip the walk."""
    if type(observation) is float:
        return [observation]
    if type(observation) is tuple and _PLAIN_NUMBERS.issuperset(map(type, observation)):
        return list(observation)
    return [value for value in scalars(observation) if isinstance(value, int | float)]


def arrays(observation: Observation) -> Iterator[np.ndarray]:
    """The same numbers, in arrays that keep their shapes and types."""
    for leaf in leaves(observation):
        if isinstance(leaf, np.ndarray | int | float):
            yield np.atleast_1d(leaf)


def vector(observation: Observation) -> np.ndarray:
    """The same numbers in single precision, as a network reads them."""
    return np.concatenate([(), *arrays(observation)], axis=None, dtype=np.float32)
