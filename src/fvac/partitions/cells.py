"""Cells: hashable summaries of observations, numbered as they are met."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import astuple, is_dataclass
from typing import Any

import numpy as np

from fvac.errors import FvacError

UNKNOWN = -1  # the number of every cell that is first met once the limit is reached


class Cells:
    """`keys[n]` is the n-th cell met, and `observations[n]` the first observation seen in it."""

    def __init__(self, cell: Callable[[Any], Any] | None = None, limit: float = math.inf) -> None:
        self.cell, self.limit = cell, limit
        self.keys: list[Hashable] = []
        self.observations: list[Any] = []
        self.numbers: dict[Hashable, int] = {}

    def __len__(self) -> int:
        return len(self.keys)

    def number(self, observation: Any) -> int:
        key = observation if self.cell is None else self.cell(observation)
        try:
            return self.numbers[key]
        except (KeyError, TypeError):
            key = hashable(key)
        number = self.numbers.get(key, UNKNOWN)
        if number == UNKNOWN and len(self.keys) < self.limit:
            number = self.numbers[key] = len(self.keys)
            self.keys.append(key)
            self.observations.append(observation)
        return number


def cell_key(observation: Any, cell: Callable[[Any], Any] | None) -> Hashable:
    return hashable(observation if cell is None else cell(observation))


def hashable(value: Any) -> Hashable:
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


def leaves(value: Any) -> Iterator[Any]:
    """The numbers and strings in an observation, in a fixed order."""
    key = hashable(value)
    if isinstance(key, tuple):
        for item in key:
            yield from leaves(item)
    else:
        yield key


def numbers(observation: Any) -> list[float]:
    """The numbers alone."""
    if type(observation) is float:
        return [observation]
    if type(observation) is tuple and {int, float}.issuperset(map(type, observation)):
        return list(observation)
    if type(observation) is np.ndarray and observation.dtype.kind in "biuf":
        return observation.ravel().tolist()
    return [leaf for leaf in leaves(observation) if isinstance(leaf, int | float)]
