"""The ways in which fvac's own code is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from numba.core.dispatcher import Dispatcher
from numba.extending import register_jitable

from fvac.jit.cache import cache_on_disk, describe

Function = TypeVar("Function", bound=Callable[..., Any])
Value = TypeVar("Value")
CompiledFunction = Dispatcher


def kernel(function: Function) -> Function:
    """Compile a function of arrays. It runs without the GIL, and divides as NumPy does."""
    return _cached(function, nogil=True)


def hot(function: Function) -> Function:
    """Compile a function for the inner loop.

    It counts no references, so it can neither allocate an array nor return one.
    """
    return _cached(function, nogil=True, _nrt=False, forceinline=True)


def inline(function: Function) -> Function:
    """Like `hot`, for a helper of compiled code. It is quicker to compile, and stays Python too."""
    return register_jitable(error_model="numpy", _nrt=False, forceinline=True)(function)


def routine(function: Function) -> Function:
    """Like `inline`, for a large helper: it is called, not copied into each of its callers."""
    return register_jitable(error_model="numpy", _nrt=False)(function)


def jitable(function: Function) -> Function:
    """Let users' compiled code call a Python function."""
    return register_jitable(function)


def specialize(closure: Function) -> Function:
    """Compile a closure over compiled functions, types and constants.

    It is cached only if it holds nothing of the user's, which could change unnoticed.
    """
    description = describe(closure)
    if description is None:
        return cast(Function, numba.njit(closure, forceinline=True))
    closure.__qualname__ += f"_{crc32(description.encode()):08x}"
    return _cached(closure, forceinline=True)


def is_compiled(function: object) -> bool:
    return isinstance(function, Dispatcher)


def python_function(function: Value) -> Value:
    """The function that was compiled. Anything else is given back as it is."""
    return getattr(function, "py_func", function)


def _cached(function: Function, **options: bool) -> Function:
    compiled = numba.njit(error_model="numpy", **options)(function)
    cache_on_disk(compiled)
    return cast(Function, compiled)
