"""SciPy's special functions of real numbers, in Python and in compiled code.

Compiled code calls them by a symbol's name and holds no address, so it can be cached.
"""

from collections.abc import Callable

import scipy.special
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address, overload
from scipy.special import cython_special


def special_function(name: str) -> Callable[..., float]:
    ufunc = getattr(scipy.special, name)
    symbol = f"fvac_{name}"
    add_symbol(symbol, _address(name))
    # Cython adds a last argument, which says whether to look for an override in Python.
    external = types.ExternalFunction(
        symbol, types.float64(*[types.float64] * ufunc.nin, types.intc)
    )

    def function(*arguments: float) -> float:
        return float(ufunc(*arguments))

    def compiled(*arguments: float) -> float:
        return external(*(*arguments, 0))

    overload(function, strict=False)(lambda *arguments: compiled)
    return function


def _address(name: str) -> int:
    """That of the version for doubles, if Cython made one for each of several types."""
    for exported, capsule in cython_special.__pyx_capi__.items():
        is_version = exported.removeprefix("__pyx_fuse_").lstrip("0123456789_") == name
        if is_version and '"double (double' in repr(capsule):
            return get_cython_function_address(cython_special.__name__, exported)
    raise ImportError(f"SciPy does not export {name} to compiled code.")
