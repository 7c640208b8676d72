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
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from fvac.copying.generators import GENERATORS
from fvac.jit import CompiledFunction

Entry = tuple[Callable[[Any, Any], None], Any, Any]  # write(target, contents)
Reader = Callable[[Any, list[Entry]], Iterable[Any]]  # adds entries, and returns the children

VALUES: tuple[Any, ...] = (
    *(numbers.Number, str, bytes, types.NoneType, range, slice, frozenset, enum.Enum, type),
    *(np.bool_, np.datetime64, np.timedelta64, np.dtype, np.ufunc, re.Pattern, pathlib.PurePath),
    *(datetime.date, datetime.time, datetime.timedelta, types.ModuleType, types.CodeType),
    *(logging.Logger, io.TextIOWrapper, CompiledFunction),
)
_ATOMS: set[type] = {int, float, bool, str, types.NoneType}
_DISPLAY_PACKAGES = {"pygame", "pyglet", "matplotlib", "PIL", "tqdm", "rich"}
_WORD = struct.calcsize("P")


class Walker:
    """Finds the mutable objects under some roots. It passes over the types in `constant`."""

    def __init__(self, constant: tuple[Any, ...] = ()) -> None:
        self.constant: tuple[Any, ...] = (*VALUES, *GENERATORS, *constant)
        self.leaves = set(_ATOMS)
        self.readers: dict[type, Reader] = {dict: _read_dict, list: _read_list}
        self.opaque: dict[type, bool] = {}  # types with hidden insides: can they be copied?

    def walk(self, found: list[Any], seen: set[int], thorough: bool = False) -> list[Entry]:
        """The snapshot of the objects in `found`, which grows. `seen` holds the ids to skip."""
        entries: list[Entry] = []
        leaves, readers = _ATOMS if thorough else self.leaves, self.readers
        for value in found:
            read = readers.get(type(value)) or self._meet(value)
            for child in read(value, entries):
                if type(child) not in leaves and id(child) not in seen:
                    seen.add(id(child))
                    found.append(child)
        return entries

    def reachable(self, roots: list[Any], skipped: Iterable[int] = ()) -> list[Any]:
        """The roots and all under them, leaves included, in a fixed order."""
        found = list(roots)
        self.walk(found, {*map(id, roots), *skipped}, thorough=True)
        return found

    def _meet(self, value: Any) -> Reader:
        kind = type(value)
        if issubclass(kind, self.constant) or kind is object or is_display(kind):
            self.leaves.add(kind)
            parts: list[Reader] = []
        else:
            parts = _parts(kind)
            if _hides_contents(kind):
                self.opaque[kind] = _can_copy(value)
                parts = [] if self.opaque[kind] else parts
        self.readers[kind] = parts[0] if len(parts) == 1 else partial(_read_all, parts)
        return self.readers[kind]


def is_display(kind: type) -> bool:
    """Whether it is a window, an image or the like, which does not affect the simulation."""
    return str(getattr(kind, "__module__", "")).partition(".")[0] in _DISPLAY_PACKAGES


def restore(entries: list[Entry]) -> None:
    for write, target, contents in entries:
        write(target, contents)


def _parts(kind: type) -> list[Reader]:
    """One reader for the container that a type extends, one for its fields, one for its slots."""
    parts = [read for base, read in _CONTAINERS.items() if issubclass(kind, base)][:1]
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
    pointers = len(_slots(kind)) + (kind.__dictoffset__ > 0) + (kind.__weakrefoffset__ > 0)
    return kind.__basicsize__ > object.__basicsize__ + _WORD * pointers


def _can_copy(value: Any) -> bool:
    try:
        return copy.deepcopy(value) is not value
    except Exception:
        return False


def _read_all(parts: list[Reader], value: Any, entries: list[Entry]) -> Iterable[Any]:
    return [child for read in parts for child in read(value, entries)]


def _read_fields(value: Any, entries: list[Entry]) -> Iterable[Any]:
    fields = value.__dict__.copy()
    entries.append((write_fields, value, fields))
    return fields.values()


def write_fields(target: Any, fields: dict[str, Any]) -> None:
    own = target.__dict__
    own.update(fields)
    if len(own) != len(fields):
        _write_mapping(own, fields)


def _read_slots(names: list[str], value: Any, entries: list[Entry]) -> Iterable[Any]:
    fields = {name: getattr(value, name) for name in names if hasattr(value, name)}
    entries.append((_write_slots, value, (names, fields)))
    return fields.values()


def _write_slots(target: Any, contents: tuple[list[str], dict[str, Any]]) -> None:
    names, fields = contents
    for name in names:
        if name in fields:
            object.__setattr__(target, name, fields[name])
        elif hasattr(target, name):
            object.__delattr__(target, name)


def _read_dict(value: dict[Any, Any], entries: list[Entry]) -> Iterable[Any]:
    entries.append((_write_mapping, value, dict(value)))
    return [*value, *value.values()]


def _read_set(value: set[Any], entries: list[Entry]) -> Iterable[Any]:
    entries.append((_write_mapping, value, set(value)))
    return value


def _write_mapping(target: Any, contents: Any) -> None:
    target.clear()
    target.update(contents)


def _read_list(value: Any, entries: list[Entry]) -> Iterable[Any]:
    entries.append((_write_list, value, value[:]))
    return value


def _write_list(target: Any, contents: Any) -> None:
    target[:] = contents


def _read_deque(value: deque[Any], entries: list[Entry]) -> Iterable[Any]:
    entries.append((_write_deque, value, list(value)))
    return value


def _write_deque(target: deque[Any], contents: list[Any]) -> None:
    target.clear()
    target.extend(contents)


def _read_array(value: np.ndarray, entries: list[Entry]) -> Iterable[Any]:
    if value.flags.writeable:
        entries.append((_write_array, value, value.copy()))
    return value.ravel().tolist() if value.dtype.hasobject else ()


def _write_array(target: np.ndarray, contents: np.ndarray) -> None:
    target[...] = contents


def _read_cell(cell: types.CellType, entries: list[Entry]) -> Iterable[Any]:
    if cell == types.CellType():  # it is empty
        return ()
    entries.append((_write_cell, cell, cell.cell_contents))
    return (cell.cell_contents,)


def _write_cell(cell: types.CellType, contents: Any) -> None:
    cell.cell_contents = contents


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
    types.FunctionType: lambda value, _: (*(value.__closure__ or ()), value.__defaults__),
    types.MethodType: lambda value, _: (value.__self__,),
    types.BuiltinMethodType: lambda value, _: (value.__self__,),
    partial: lambda value, _: (value.func, value.args, value.keywords),
}
