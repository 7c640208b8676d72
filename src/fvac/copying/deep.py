"""Deep copies of states and observations."""

import copy
import io
import pickle
import random
import types
import weakref
from typing import Any

import numpy as np

from fvac.copying.generators import is_generator, reseed
from fvac.copying.snapshots import VALUES
from fvac.errors import FvacError

HELP = "See 'Models that cannot be copied' in docs/copying.md, and examples/simpy_port.py."
_ATOMS = frozenset({int, float, bool, str, type(None), np.int64, np.float64})
_SHARED = (*VALUES, types.FunctionType, weakref.ref, property)
_SEEDED: dict[type, Any] = {
    random.Random: random.Random,
    np.random.Generator: np.random.default_rng,
    np.random.RandomState: lambda seed: np.random.RandomState(divmod(seed, 2**32)),
}
_treatments: dict[type, str] = {}


def duplicate(value: Any, rng: np.random.Generator | None = None) -> Any:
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


def _deep_copy(value: Any, rng: np.random.Generator | None) -> Any:
    made: dict[int, Any] = {id(rng): rng}
    result = copy.deepcopy(value, made)
    if rng is not None:
        kinds = set(filter(is_generator, set(map(type, made.values()))))
        reseed([v for v in made.values() if type(v) in kinds and v is not rng], rng)
    return result


class _NeedsDeepCopy(Exception):
    """The value holds an unusual generator, or an object that has its own way to be copied."""


class _Writer(pickle.Pickler):
    """Does what `copy.deepcopy` does, several times as fast. Code and values are shared."""

    def __init__(self, rng: np.random.Generator | None) -> None:
        self.file, self.rng = io.BytesIO(), rng
        self.shared: list[Any] = []
        super().__init__(self.file, pickle.HIGHEST_PROTOCOL)

    def copy(self, value: Any) -> Any:
        self.dump(value)
        reader = _Reader(io.BytesIO(self.file.getvalue()))
        reader.shared = self.shared
        return reader.load()

    def reducer_override(self, value: Any) -> Any:
        treatment = _treatments.get(type(value)) or _treatment(type(value))
        if treatment == "pickle" or value is _shared:
            return NotImplemented
        if treatment == "array" and not value.dtype.hasobject:
            value = value.copy()
        elif type(value) in _SEEDED and self.rng is not None and value is not self.rng:
            value = _SEEDED[type(value)](int(self.rng.bit_generator.random_raw()))
        elif treatment != "share" and value is not self.rng:
            raise _NeedsDeepCopy
        self.shared.append(value)
        return _shared, (len(self.shared) - 1,)


class _Reader(pickle.Unpickler):
    shared: list[Any]

    def find_class(self, module: str, name: str) -> Any:
        return self.shared.__getitem__ if name == "_shared" else super().find_class(module, name)


def _shared() -> None:
    """In a pickle, this name stands for the list of objects that the copy shares."""


def _treatment(kind: type) -> str:
    own_way = is_generator(kind) or hasattr(kind, "__deepcopy__")
    _treatments[kind] = (
        "share" if issubclass(kind, _SHARED)
        else "array" if kind is np.ndarray
        else "deep copy" if own_way
        else "pickle"
    )  # fmt: skip
    return _treatments[kind]
