"""How fvac's own code is compiled, and cached on disk between runs."""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function of arrays. It runs without the GIL, and divides as NumPy does."""
    return _cached(function, nogil=True)


def hot(function: Function) -> Function:
    """Compile a function for the inner loop: it cannot allocate, and so counts no references."""
    return _cached(function, nogil=True, _nrt=False, forceinline=True)


def _cached(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(error_model="numpy", **options)(function)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


class _Cache(FunctionCache):
    """Numba's cache, which watches one file, extended to the files that a function calls into."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = source_stamp(function.__module__)


@cache
def source_stamp(module: str) -> int:
    """A checksum of a module of fvac, and of the compiled modules that it imports from."""
    namespace = vars(sys.modules[module])
    imported = {getattr(value, "__module__", None) or "" for value in namespace.values()}
    compiled = sorted(name for name in imported - {module} if _compiles(name))
    stamps = repr([source_stamp(name) for name in compiled]).encode()
    return crc32(Path(namespace["__file__"]).read_bytes() + stamps)


def _compiles(module: str) -> bool:
    markers = {"kernel", "hot", "intrinsic", "overload", "register_jitable"}
    return module.startswith("fvac.") and not markers.isdisjoint(vars(sys.modules[module]))
