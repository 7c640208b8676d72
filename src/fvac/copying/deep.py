"""Deep copies of states and observations."""

import copy
import io
import pickle
import random
import types
import weakref
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from fvac.copying.generators import (
    AnyGenerator,
    draw_seed,
    generators_among,
    is_generator,
    legacy_seed,
    reseed,
)
from fvac.copying.snapshots import VALUES
from fvac.errors import FvacError
from fvac.observations import State

HELP = "See 'Models that cannot be copied' in docs/copying.md, and examples/simpy_port.py."
_ATOMS = frozenset({int, float, bool, str, type(None), np.int64, np.float64})
_SHARED = (*VALUES, types.FunctionType, weakref.ref, property)

# The usual generators, which are quicker to make from a seed than to copy and reseed.
_FROM_SEED: dict[type, Callable[[int], AnyGenerator]] = {
    random.Random: random.Random,
    np.random.Generator: np.random.default_rng,
    np.random.RandomState: lambda seed: np.random.RandomState(legacy_seed(seed)),
}

_Treatment: TypeAlias = Literal["share", "array", "deep copy", "pickle"]
_treatments: dict[type, _Treatment] = {}  # asked for every object, and quicker than `@cache`


def duplicate(value: State, rng: np.random.Generator | None = None) -> State:
    """A deep copy. It shares `rng`, and any other generator in it gets a new seed from `rng`."""
    kind = type(value)
    if kind in _ATOMS or (isinstance(value, tuple) and _ATOMS.issuperset(map(type, value))):
        return value
    if kind is list and _ATOMS.issuperset(map(type, value)):
        return value.copy()
    if kind is dict and _ATOMS.issuperset(map(type, value.values())):
        return value.copy()
    if kind is np.ndarray and not value.dtype.hasobject:
        return value.copy()
    try:
        try:
            return _Writer(rng).copy(value)
        except _NeedsDeepCopy:
            return _deep_copy(value, rng)
    except (TypeError, RecursionError, copy.Error, pickle.PicklingError) as error:
        raise FvacError(
            f"Particles need copies of the state, but this {kind.__name__} cannot be copied: "
            f"{error}. {HELP}"
        ) from error


def _deep_copy(value: State, rng: np.random.Generator | None) -> State:
    copies: dict[int, object] = {id(rng): rng}
    result = copy.deepcopy(value, copies)
    if rng is not None:
        generators = generators_among(copies.values())
        reseed([generator for generator in generators if generator is not rng], rng)
    return result


class _NeedsDeepCopy(Exception):
    """The value holds an unusual generator, or an object that has its own way to be copied."""


class _Writer(pickle.Pickler):
    """Does what `copy.deepcopy` does, several times as fast. Code and values are shared."""

    def __init__(self, rng: np.random.Generator | None) -> None:
        self.rng = rng
        self.file = io.BytesIO()
        self.set_aside: list[object] = []  # the copy gets these objects without any pickling
        super().__init__(self.file, pickle.HIGHEST_PROTOCOL)

    def copy(self, value: State) -> State:
        self.dump(value)
        reader = _Reader(io.BytesIO(self.file.getvalue()))
        reader.set_aside = self.set_aside
        return reader.load()

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        treatment = _treatments.get(kind)
        if treatment is None:
            treatment = _treatments[kind] = _treatment(kind)
        if treatment == "pickle" or value is _set_aside:
            return NotImplemented
        if treatment == "share" or value is self.rng:
            in_copy = value
        elif treatment == "array" and not value.dtype.hasobject:
            in_copy = value.copy()
        elif kind in _FROM_SEED and self.rng is not None:
            in_copy = _FROM_SEED[kind](draw_seed(self.rng))
        else:
            raise _NeedsDeepCopy
        self.set_aside.append(in_copy)
        return _set_aside, (len(self.set_aside) - 1,)


class _Reader(pickle.Unpickler):
    set_aside: list[object]

    def find_class(self, module: str, name: str) -> Any:
        if name == "_set_aside":
            return self.set_aside.__getitem__
        return super().find_class(module, name)


def _set_aside(index: int) -> None:
    """In a pickle, a call of this stands for one of the objects that the writer set aside."""


def _treatment(kind: type) -> _Treatment:
    if issubclass(kind, _SHARED):
        return "share"
    if kind is np.ndarray:
        return "array"
    if is_generator(kind) or hasattr(kind, "__deepcopy__"):
        return "deep copy"
    return "pickle"
