"""What a partition is, and the simple ones."""

import math
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Protocol

from fvac.errors import FvacError
from fvac.observations import Event, Observation, hashable, scalars


class Partition(Protocol):
    """Puts each observation in a cell, and gives the cell's name: any value that has a key.

    A user's `cell=` is a partition. Where one may be None, each observation is a cell of its own.
    """

    def __call__(self, observation: Observation, /) -> object: ...


def cell_key(observation: Observation, partition: Partition | None) -> Hashable:
    return hashable(observation if partition is None else partition(observation))


def by_length(observation: Observation) -> int:
    """For an observation that varies in length, such as a list of waiting jobs."""
    return len(scalars(observation))


class Levels:
    """Each whole number that a score passes begins a new cell."""

    def __init__(self, score: Callable[[Observation], float]) -> None:
        self.score = score

    def __call__(self, observation: Observation) -> int:
        value = self.score(observation)
        try:
            return math.floor(value)
        except (TypeError, ValueError, OverflowError) as error:
            raise FvacError(
                f"The score of {observation!r} is {value!r}, not a finite number."
            ) from error


class Shells:
    """The cell is the innermost of some nested sets that holds the observation."""

    def __init__(self, sets: Sequence[Event | Collection[Observation]]) -> None:
        try:
            self.sets = [one if callable(one) else set(map(hashable, one)) for one in sets]
        except TypeError as error:
            raise FvacError("sets must list collections of observations, or functions.") from error

    def __call__(self, observation: Observation) -> int:
        for index, members in enumerate(self.sets):
            if members(observation) if callable(members) else hashable(observation) in members:
                return index
        return len(self.sets)
