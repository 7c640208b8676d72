"""Snapshots of Python objects, which are restored in place.

A snapshot lists each mutable object that can be reached, with a shallow copy of its contents.
No object is rebuilt, so constructors, pickling methods, closures and aliases play no part.
"""

import array
import copy
import datetime
import enum
import io
import logging
import numbers
import pathlib
import re
import struct
import types
from collections import deque
from collections.abc import Callable, Iterable, MutableSequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from fvac.copying.generators import GENERATORS
from fvac.jit import CompiledFunction

# `(write, target, contents)`: calling `write(target, contents)` puts one object back.
Entry: TypeAlias = tuple[Callable[[Any, Any], None], Any, Any]
# `read(value, entries)` adds the value's entries, and returns its children.
Reader: TypeAlias = Callable[[Any, list[Entry]], Iterable[object]]

# Types that never change, or whose changes are no part of a model's state.
VALUES: tuple[type, ...] = (
    *(numbers.Number, str, bytes, types.NoneType, range, slice, frozenset, enum.Enum, type),
    *(np.bool_, np.datetime64, np.timedelta64, np.dtype, np.ufunc, re.Pattern, pathlib.PurePath),
    *(datetime.date, datetime.time, datetime.timedelta, types.ModuleType, types.CodeType),
    *(logging.Logger, io.TextIOWrapper, CompiledFunction),
)
_ATOMS: set[type] = {int, float, bool, str, types.NoneType}
_DISPLAY_PACKAGES = {"pygame", "pyglet", "matplotlib", "PIL", "tqdm", "rich"}
_POINTER_BYTES = struct.calcsize("P")


class Walker:
    """Finds the mutable objects under some roots. It passes over the types in `constant`."""

    def __init__(self, constant: tuple[type, ...] = ()) -> None:
        self.constant = (*VALUES, *GENERATORS, *constant)
        self.leaves = set(_ATOMS)  # the types met so far that need no entry
        self.readers: dict[type, Reader] = {dict: _read_dict, list: _read_list}
        self.opaque: dict[type, bool] = {}  # types with hidden insides: can they be copied?

    def walk(
        self, found: list[object], seen: set[int], *, with_leaves: bool = False
    ) -> list[Entry]:
        """The snapshot of the objects in `found`, which grows. `seen` holds the ids to skip."""
        entries: list[Entry] = []
        passed_over = _ATOMS if with_leaves else self.leaves
        readers = self.readers
        for value in found:
            read = readers.get(type(value))
            if read is None:
                read = readers[type(value)] = self._new_reader(value)
            for child in read(value, entries):
                if type(child) not in passed_over and id(child) not in seen:
                    seen.add(id(child))
                    found.append(child)
        return entries

    def reachable(self, roots: Iterable[object], skipped: Iterable[int] = ()) -> list[object]:
        """The roots and all under them, leaves included, in a fixed order."""
        found = list(roots)
        self.walk(found, {*map(id, found), *skipped}, with_leaves=True)
        return found

    def cannot_copy(self, kind: type) -> bool:
        """Whether it has met this type, and can neither look inside it nor copy it."""
        return self.opaque.get(kind) is False

    def _new_reader(self, value: object) -> Reader:
        """The reader for the value's type, which is noted if it is a leaf or opaque."""
        kind = type(value)
        if issubclass(kind, self.constant) or kind is object or is_display(kind):
            self.leaves.add(kind)
            return _read_nothing
        if _hides_contents(kind):
            self.opaque[kind] = _can_copy(value)
            if self.opaque[kind]:  # a deep copy takes it whole
                return _read_nothing
        parts = _part_readers(kind)
        return parts[0] if len(parts) == 1 else partial(_read_all, parts)


def is_display(kind: type) -> bool:
    """Whether it is a window, an image or the like, which does not affect the simulation."""
    module = str(getattr(kind, "__module__", ""))
    return module.partition(".")[0] in _DISPLAY_PACKAGES


def restore(entries: list[Entry]) -> None:
    for write, target, contents in entries:
        write(target, contents)


def _part_readers(kind: type) -> list[Reader]:
    """One reader for the container that a type extends, one for its fields, one for its slots."""
    parts = []
    for base, read in _CONTAINERS.items():
        if issubclass(kind, base):
            parts.append(read)
            break
    if kind.__dictoffset__:
        parts.append(_read_fields)
    if slots := _slots(kind):
        parts.append(partial(_read_slots, slots))
    return parts


def _slots(kind: type) -> list[str]:
    return [
        name
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    ]


def _hides_contents(kind: type) -> bool:
    """Whether instances hold more than fields and slots, as those of extension types do."""
    if issubclass(kind, (*_CONTAINERS, types.SimpleNamespace)):
        return False
    pointers = len(_slots(kind))
    if kind.__dictoffset__ > 0:
        pointers += 1
    if kind.__weakrefoffset__ > 0:
        pointers += 1
    return kind.__basicsize__ > object.__basicsize__ + _POINTER_BYTES * pointers


def _can_copy(value: object) -> bool:
    try:
        return copy.deepcopy(value) is not value
    except Exception:
        return False


def _read_nothing(value: object, entries: list[Entry]) -> Iterable[object]:
    return ()


def _read_all(parts: list[Reader], value: object, entries: list[Entry]) -> Iterable[object]:
    return [child for read in parts for child in read(value, entries)]


def _read_fields(value: object, entries: list[Entry]) -> Iterable[object]:
    fields = value.__dict__.copy()
    entries.append((write_fields, value, fields))
    return fields.values()


def write_fields(target: object, fields: dict[str, object]) -> None:
    own = target.__dict__
    own.update(fields)
    if len(own) != len(fields):  # it has gained a field since
        _refill(own, fields)


def _read_slots(names: list[str], value: object, entries: list[Entry]) -> Iterable[object]:
    fields = {name: getattr(value, name) for name in names if hasattr(value, name)}
    entries.append((_write_slots, value, (names, fields)))
    return fields.values()


def _write_slots(target: object, contents: tuple[list[str], dict[str, object]]) -> None:
    names, fields = contents
    for name in names:
        if name in fields:
            object.__setattr__(target, name, fields[name])
        elif hasattr(target, name):
            object.__delattr__(target, name)


def _read_dict(value: dict[object, object], entries: list[Entry]) -> Iterable[object]:
    entries.append((_refill, value, dict(value)))
    return [*value, *value.values()]


def _read_set(value: set[object], entries: list[Entry]) -> Iterable[object]:
    entries.append((_refill, value, set(value)))
    return value


def _refill(target: dict[Any, Any] | set[Any], contents: Iterable[Any]) -> None:
    target.clear()
    target.update(contents)


def _read_list(value: MutableSequence[object], entries: list[Entry]) -> Iterable[object]:
    entries.append((_write_list, value, value[:]))
    return value


def _write_list(target: MutableSequence[object], contents: Iterable[object]) -> None:
    target[:] = contents


def _read_deque(value: deque[object], entries: list[Entry]) -> Iterable[object]:
    entries.append((_write_deque, value, list(value)))
    return value


def _write_deque(target: deque[object], contents: list[object]) -> None:
    target.clear()
    target.extend(contents)


def _read_array(value: np.ndarray, entries: list[Entry]) -> Iterable[object]:
    if value.flags.writeable:
        entries.append((_write_array, value, value.copy()))
    return value.ravel().tolist() if value.dtype.hasobject else ()


def _write_array(target: np.ndarray, contents: np.ndarray) -> None:
    target[...] = contents


def _read_cell(cell: types.CellType, entries: list[Entry]) -> Iterable[object]:
    if cell == types.CellType():  # it is empty
        return ()
    entries.append((_write_cell, cell, cell.cell_contents))
    return (cell.cell_contents,)


def _write_cell(cell: types.CellType, contents: object) -> None:
    cell.cell_contents = contents


def _read_function(function: types.FunctionType, entries: list[Entry]) -> Iterable[object]:
    cells = function.__closure__ or ()
    return (*cells, function.__defaults__)


_CONTAINERS: dict[type, Reader] = {
    dict: _read_dict,
    list: _read_list,
    bytearray: _read_list,
    array.array: _read_list,
    set: _read_set,
    deque: _read_deque,
    np.ndarray: _read_array,
    types.CellType: _read_cell,
    tuple: lambda value, _: value,
    types.FunctionType: _read_function,
    types.MethodType: lambda value, _: (value.__self__,),
    types.BuiltinMethodType: lambda value, _: (value.__self__,),
    partial: lambda value, _: (value.func, value.args, value.keywords),
}
