"""The Numba types of a user's compiled functions, found without running them."""

from collections.abc import Callable
from typing import TypeAlias

import numba
from numba import types
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError
from numba.core.typing import Context

from fvac.errors import FvacError

NumbaType: TypeAlias = types.Type

type_of: Callable[[object], NumbaType] = numba.typeof


def returned_type(function: Dispatcher, *arguments: NumbaType) -> NumbaType:
    try:
        function.typingctx.refresh()
        signature = type_of(function).get_call_type(function.typingctx, arguments, {})
    except (NumbaError, TypeError) as error:
        raise FvacError(f"Numba cannot compile {function.__name__}: {error}") from error
    return types.unliteral(signature.return_type)


def state_type(
    step: Dispatcher, start: NumbaType, others: list[NumbaType], outcome: type
) -> NumbaType:
    """The narrowest type that holds the start and all that follows: 0 may lead to 0.5.

    `step` takes a state and then the `others`. It returns an `outcome`, with the next state first.
    """
    kind = start
    while True:
        result = returned_type(step, kind, *others)
        if getattr(result, "instance_class", None) is not outcome:
            raise FvacError(f"The step function must return fvac.outcome(...), not {result}.")
        wider = _widen(step.typingctx, kind, result[0])
        if wider is None:
            raise FvacError(f"The step function turns a state of type {kind} into {result[0]}.")
        if wider == kind:
            return kind
        kind = wider


def _widen(typing: Context, first: NumbaType, second: NumbaType) -> NumbaType | None:
    if isinstance(first, types.Array) and isinstance(second, types.Array):
        if first.ndim != second.ndim:
            return None
        return types.Array(typing.unify_pairs(first.dtype, second.dtype), first.ndim, "C")
    if isinstance(first, types.BaseTuple) and isinstance(second, types.BaseTuple):
        fields = [_widen(typing, *pair) for pair in zip(first, second, strict=False)]
        if len(first) != len(second) or None in fields:
            return None
        return types.BaseTuple.from_types(fields, getattr(second, "instance_class", None))
    return typing.unify_pairs(first, types.unliteral(second))
