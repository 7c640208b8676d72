"""The Numba type of a generator that also points to a cursor, which is an array of floats.

It is a subclass of Numba's generator type, so it has every method that is not given to it here.
"""

import functools
from collections.abc import Callable, MutableSequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import boxing, cgutils
from numba.core.base import BaseContext
from numba.core.pythonapi import _BoxContext, _UnboxContext
from numba.core.typeconv import Conversion
from numba.core.typing import Context, Signature
from numba.extending import (
    NativeValue,
    box,
    intrinsic,
    lower_cast,
    models,
    overload,
    overload_method,
    register_model,
    typeof_impl,
    unbox,
)

from fvac.jit.native import GENERATOR, Intrinsic, Values

Cursor: TypeAlias = MutableSequence[float]

# Users may cache code that takes this type. Raise the number when the fields, the layout of the
# cursor or a method's meaning changes, so that such code is compiled again.
_VERSION = 1

_CURSOR = types.CPointer(types.float64)
_INHERITED = {
    "bit_generator": types.NumPyRandomBitGeneratorType("bit_generator"),
    "meminfo": types.MemInfoPointer(types.voidptr),
    "parent": types.pyobject,
}
_INLINED = {"forceinline": True}


class SteerableType(types.NumPyRandomGeneratorType):
    def __init__(self) -> None:
        super().__init__("")
        self.name = f"SteerableGenerator{_VERSION}"

    def can_convert_to(self, typing: Context, other: types.Type) -> Conversion | None:
        return Conversion.safe if other == GENERATOR else None


STEERABLE = SteerableType()


@register_model(SteerableType)
class _Model(models.StructModel):
    def __init__(self, manager: object, kind: SteerableType) -> None:
        super().__init__(manager, kind, [*_INHERITED.items(), ("cursor", _CURSOR)])


def register_class(kind: type[np.random.Generator]) -> None:
    """Let compiled code take these generators. Each needs a `cursor` and a `cursor_address`."""
    typeof_impl.register(kind)(lambda value, context: STEERABLE)


def add_method(function: Callable[..., object]) -> None:
    """Compile a function of (rng, ...) as the method of that name."""

    @functools.wraps(function)
    def choose(*arguments: types.Type, **keywords: types.Type) -> Callable[..., object]:
        return function

    overload_method(SteerableType, function.__name__, jit_options=_INLINED)(choose)


def has_cursor(rng: np.random.Generator) -> bool:
    return hasattr(rng, "cursor")


@overload(has_cursor, strict=False, jit_options=_INLINED)
def _has_cursor(rng: types.Type) -> Callable[..., bool]:
    answer = rng == STEERABLE
    return lambda rng: answer


def cursor_of(rng: np.random.Generator) -> Cursor:
    """Ask `has_cursor` first: in compiled code, that of a plain generator is a null pointer."""
    return rng.cursor  # type: ignore[attr-defined]


@overload(cursor_of, strict=False, jit_options=_INLINED)
def _cursor_of(rng: types.Type) -> Callable[..., Cursor]:
    return lambda rng: _cursor_field(rng)


@intrinsic
def _cursor_field(typing: Context, rng: types.Type) -> Intrinsic:
    def generate(
        context: BaseContext, builder: IRBuilder, _: Signature, arguments: Values
    ) -> Value:
        if rng != STEERABLE:
            return context.get_constant_null(_CURSOR)
        return context.make_helper(builder, rng, arguments[0]).cursor

    return _CURSOR(rng), generate


@intrinsic
def steerable(typing: Context, rng: types.Type, address: types.Type) -> Intrinsic:
    """A plain generator with the cursor at `address`. It counts no references."""

    def generate(
        context: BaseContext, builder: IRBuilder, _: Signature, arguments: Values
    ) -> Value:
        fields = _recast(context, builder, arguments[0], GENERATOR, STEERABLE)
        fields.meminfo = cgutils.get_null_value(fields.meminfo.type)
        fields.cursor = builder.inttoptr(arguments[1], fields.cursor.type)
        return fields._getvalue()

    return STEERABLE(GENERATOR, types.intp), generate


@intrinsic
def plain(typing: Context, rng: types.Type) -> Intrinsic:
    """The same stream with Numba's own methods. It counts no references."""

    def generate(
        context: BaseContext, builder: IRBuilder, _: Signature, arguments: Values
    ) -> Value:
        fields = _recast(context, builder, arguments[0], STEERABLE, GENERATOR)
        fields.meminfo = cgutils.get_null_value(fields.meminfo.type)
        return fields._getvalue()

    return GENERATOR(STEERABLE), generate


@lower_cast(SteerableType, types.NumPyRandomGeneratorType)
def _cast(
    context: BaseContext, builder: IRBuilder, source: types.Type, target: types.Type, value: Value
) -> Value:
    return _recast(context, builder, value, source, target)._getvalue()


def _recast(
    context: BaseContext, builder: IRBuilder, value: Value, source: types.Type, target: types.Type
) -> Any:
    """The fields of a `target`, with those that both types have taken from `value`."""
    old = context.make_helper(builder, source, value)
    new = context.make_helper(builder, target)
    for name in _INHERITED:
        setattr(new, name, getattr(old, name))
    return new


@unbox(SteerableType)
def _unbox(kind: SteerableType, value: Value, unboxer: _UnboxContext) -> NativeValue:
    python, builder = unboxer.pyapi, unboxer.builder
    native = boxing.unbox_numpy_random_generator(kind, value, unboxer)
    fields = unboxer.context.make_helper(builder, kind, native.value)
    address = python.object_getattr_string(value, "cursor_address")
    fields.cursor = builder.bitcast(python.long_as_voidptr(address), fields.cursor.type)
    python.decref(address)
    return NativeValue(fields._getvalue(), is_error=native.is_error)


@box(SteerableType)
def _box(kind: SteerableType, value: Value, boxer: _BoxContext) -> Value:
    return boxing.box_numpy_random_generator(kind, value, boxer)
