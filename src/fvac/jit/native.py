"""What lets one cached driver run every simulator: raw loads, stores and calls by address.

Numba's first-class functions would do the compiled calls, but cost 70 µs at each entry from
Python; ctypes callbacks would do the Python calls, but swallow exceptions and Ctrl-C.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from llvmlite.ir import CallInstr, IRBuilder, Value
from numba import typeof, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.dispatcher import Dispatcher
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

Values: TypeAlias = Sequence[Value]
Intrinsic: TypeAlias = tuple[Signature, Callable[..., Value | None]]

GENERATOR = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")


@intrinsic
def load(typing: Context, address: types.Type, kind: types.Type) -> Intrinsic:
    """Read a value of the Numba type `kind`."""
    value = kind.instance_type

    def generate(
        context: BaseContext, builder: IRBuilder, _: Signature, arguments: Values
    ) -> Value:
        place = builder.inttoptr(arguments[0], context.get_data_type(value).as_pointer())
        return context.unpack_value(builder, value, place)

    return value(types.intp, kind), generate


@intrinsic
def store(typing: Context, address: types.Type, kind: types.Type, value: types.Type) -> Intrinsic:
    """Write a value as the Numba type `kind`."""
    wanted = kind.instance_type

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, arguments: Values) -> None:
        place = builder.inttoptr(arguments[0], context.get_data_type(wanted).as_pointer())
        context.pack_value(
            builder, wanted, context.cast(builder, arguments[2], value, wanted), place
        )

    return types.none(types.intp, kind, value), generate


@intrinsic
def pointer(typing: Context, address: types.Type, kind: types.Type) -> Intrinsic:
    """An address as a pointer to values of the Numba type `kind`."""
    result = types.CPointer(kind.instance_type)

    def generate(
        context: BaseContext, builder: IRBuilder, _: Signature, arguments: Values
    ) -> Value:
        return builder.inttoptr(arguments[0], context.get_value_type(result))

    return result(types.intp, kind), generate


@intrinsic
def borrowed(typing: Context, value: types.Type) -> Intrinsic:
    """An array or generator that counts no references. Its owner must outlive it."""

    def generate(
        context: BaseContext, builder: IRBuilder, _: Signature, arguments: Values
    ) -> Value:
        fields = context.make_helper(builder, value, arguments[0])
        fields.meminfo = cgutils.get_null_value(fields.meminfo.type)
        return fields._getvalue()

    return value(value), generate


@intrinsic
def inline_calls_above(typing: Context, function: types.Type) -> Intrinsic:
    """Have LLVM inline the calls so far of a compiled function, however long that is."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, arguments: Values) -> None:
        names = {
            version.fndesc.llvm_func_name for version in function.dispatcher.overloads.values()
        }
        for block in builder.function.blocks:
            for instruction in block.instructions:
                if isinstance(instruction, CallInstr) and instruction.callee.name in names:
                    instruction.attributes.add("alwaysinline")

    return types.none(function), generate


def address_of(function: Dispatcher, examples: Sequence[object]) -> int:
    """Compile a function for arguments like these, and give its address for `call_compiled`."""
    arguments = tuple(map(typeof, examples))
    function.compile(arguments)
    result = function.overloads[arguments]
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


@intrinsic
def call_compiled(typing: Context, address: types.Type, values: types.Type) -> Intrinsic:
    """Call a compiled procedure on a tuple of values, and pass its exceptions on."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, arguments: Values) -> None:
        calls, kinds = context.call_conv, tuple(values)
        function = builder.inttoptr(
            arguments[0], calls.get_function_type(types.none, kinds).as_pointer()
        )
        unpacked = cgutils.unpack_tuple(builder, arguments[1])
        status, _ = calls.call_function(builder, function, types.none, kinds, unpacked)
        with cgutils.if_unlikely(builder, status.is_error):
            calls.return_status_propagate(builder, status)

    return types.none(types.intp, values), generate


@intrinsic
def call_python(
    typing: Context, address: types.Type, first: types.Type, second: types.Type
) -> Intrinsic:
    """Call the Python object whose `id` is `address` on two integers, and pass exceptions on."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, arguments: Values) -> None:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        numbers = [python.long_from_ssize_t(number) for number in arguments[1:]]
        function = builder.inttoptr(arguments[0], python.pyobj)
        result = python.call_function_objargs(function, numbers)
        for reference in (*numbers, result):
            python.decref(reference)  # Py_DecRef accepts null
        python.gil_release(lock)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)

    return types.none(types.intp, types.intp, types.intp), generate
