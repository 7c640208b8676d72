"""Compiled functions whose body depends on the type of their first argument."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import types
from numba.extending import overload
from numba.np.numpy_support import as_dtype, is_nonelike

Body: TypeAlias = Callable[..., Any]


class Argument(NamedTuple):
    """What is known of one before it has a value."""

    is_none: bool
    is_number: bool
    dtype: np.dtype | None  # of a number or an array


def by_first_argument(choose: Callable[[Argument], Body]) -> Body:
    """A function that only compiled code can call."""

    def function(*arguments: object) -> object:
        raise NotImplementedError

    @overload(function, strict=False, jit_options={"forceinline": True})
    def _(first: types.Type, *others: types.Type) -> Body:
        is_number = isinstance(first, types.Number | types.Boolean)
        dtype = None
        if is_number:
            dtype = as_dtype(first)
        elif isinstance(first, types.Array):
            dtype = as_dtype(first.dtype)
        return choose(Argument(is_nonelike(first), is_number, dtype))

    return function
