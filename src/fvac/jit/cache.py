"""Compiled code on disk, and what makes it stale.

Numba's cache watches a function's own file. But compiled code also holds the functions, constants
and record types of the modules that the file imports, so ours watches all of those.
"""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from inspect import isfunction
from pathlib import Path
from zlib import crc32

from numba import types
from numba.core.caching import FunctionCache
from numba.core.codegen import CPUCodegen
from numba.core.dispatcher import Dispatcher

_IMPORT = re.compile(rb"^from (fvac[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_NUMBER_TYPES = types.Integer, types.Float, types.Boolean


def cache_on_disk(compiled: Dispatcher) -> None:
    with suppress(RuntimeError):  # no folder can be written to
        compiled._cache = _Cache(compiled.py_func)


def describe(value: object) -> str | None:
    """Text that tells a closure from all others, or None if it holds something of the user's."""
    if value is None or isinstance(value, (int, float, str, *_NUMBER_TYPES)):
        return repr(value)
    if isfunction(value) and (value.__module__ or "").startswith("fvac."):
        name, parts = f"{value.__module__}.{value.__qualname__}", _captured(value)
    elif type(value) is tuple or isinstance(value, types.BaseAnonymousTuple):
        name, parts = type(value).__name__, list(value)
    else:
        return None
    descriptions = [describe(part) for part in parts]
    return None if None in descriptions else f"{name}{descriptions}"


def imported_modules(module: str) -> set[str]:
    """A loaded module of fvac's, and all that it imports at its top, directly or not."""
    found, waiting = {module}, [module]
    while waiting:
        new = _read(waiting.pop())[1] - found
        found |= new
        waiting += new
    return found


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        stamps = sorted(set(map(_stamp, _homes(function))))
        # The version is compared before the index is unpickled, which may name classes long gone.
        self._cache_file._version = self._cache_file._version, stamps

    def _index_key(self, signature: object, codegen: CPUCodegen) -> tuple[object, ...]:
        # Numba would add a closure's pickle, which differs in each process; its name does instead.
        return signature, codegen.magic_tuple()


def _captured(function: Callable[..., object]) -> list[object]:
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    return [value.py_func if isinstance(value, Dispatcher) else value for value in values]


def _homes(function: Callable[..., object]) -> Iterator[str]:
    """The modules of a function, and of those that it closes over."""
    yield function.__module__
    for value in filter(isfunction, _captured(function)):
        yield from _homes(value)


@cache
def _stamp(module: str) -> int:
    checksums = [_read(name)[0] for name in sorted(imported_modules(module))]
    return crc32(repr(checksums).encode())


@cache
def _read(module: str) -> tuple[int, frozenset[str]]:
    """The checksum of a module's file, and the modules of fvac that it imports itself."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    names = set()
    for home, members in _IMPORT.findall(source):
        names.add(home.decode())
        names.update(f"{home.decode()}.{name}" for name in re.findall(r"\w+", members.decode()))
    return crc32(source), frozenset(names & sys.modules.keys())
