"""How fvac's own code is compiled, and cached on disk between runs."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from inspect import isfunction
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function of arrays. It runs without the GIL, and divides as NumPy does."""
    return _cached(function, nogil=True)


def hot(function: Function) -> Function:
    """Compile a function for the inner loop.

    It counts no references, so it can neither allocate an array nor return one.
    """
    return _cached(function, nogil=True, _nrt=False, forceinline=True)


def inline(function: Function) -> Function:
    """Like `hot`, for a helper that only compiled code calls. It is quicker to compile."""
    return register_jitable(error_model="numpy", _nrt=False, forceinline=True)(function)


def specialize(closure: Function) -> Function:
    """Compile a closure over compiled functions and constants.

    It is cached only if all those functions are fvac's own: a user's could go stale.
    """
    if not all(module.startswith("fvac.") for module in _modules(closure)):
        return cast(Function, numba.njit(closure, forceinline=True))
    closure.__qualname__ += f"_{crc32(_describe(closure).encode()):08x}"
    return _cached(closure, forceinline=True)


def _cached(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no folder can be written to
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def _captured(function: Callable[..., Any]) -> list[Any]:
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    return [getattr(value, "py_func", value) for value in values]


def _modules(function: Callable[..., Any]) -> set[str]:
    inner = (_modules(value) for value in _captured(function) if isfunction(value))
    return {function.__module__ or ""}.union(*inner)


def _describe(value: Any) -> str:
    if not isfunction(value):
        return repr(value)
    return f"{value.__module__}.{value.__qualname__}{[_describe(v) for v in _captured(value)]}"


class _Cache(FunctionCache):
    """Numba's cache, which watches one file, extended to the files that a function calls into."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = [source_stamp(name) for name in sorted(_modules(function))]

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # Numba would add a closure's pickle, which differs in each process; its name does instead.
        return signature, codegen.magic_tuple()


@cache
def source_stamp(module: str) -> int:
    """A checksum of a module of fvac, and of the compiled modules that it imports from."""
    namespace = vars(sys.modules[module])
    imported = {getattr(value, "__module__", None) or "" for value in namespace.values()}
    compiled = sorted(name for name in imported - {module} if _compiles(name))
    stamps = repr([source_stamp(name) for name in compiled]).encode()
    return crc32(Path(namespace["__file__"]).read_bytes() + stamps)


def _compiles(module: str) -> bool:
    markers = {"kernel", "hot", "inline", "intrinsic", "overload", "register_jitable"}
    return module.startswith("fvac.") and not markers.isdisjoint(vars(sys.modules[module]))
