"""Compiled generators that are inlined into the loops over them.

Numba calls a generator once for each item, which slows whole runs: see `benchmarks/generators.py`.
It also cannot loop over a generator that it loaded from its cache.
"""

from inspect import isgeneratorfunction

import numba
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.dispatcher import Dispatcher
from numba.core.funcdesc import FunctionDescriptor
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


def inlined(function: Dispatcher) -> Dispatcher:
    """A compiled generator function again, with its own options. Any other, as it is."""
    if not isgeneratorfunction(function.py_func):
        return function
    options = {"locals": function.locals, **function.targetoptions}
    return numba.jit(function.py_func, pipeline_class=_Compiler, **options)


class _Lower(Lower):
    def setup_function(self, fndesc: FunctionDescriptor) -> None:
        fndesc.inline = True
        super().setup_function(fndesc)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "fvac_inlined_lowering"
    lowering_class = _Lower


class _Compiler(Compiler):
    def define_pipelines(self) -> list[PassManager]:
        (manager,) = super().define_pipelines()
        manager.passes = [
            (_Lowering if stage is NativeLowering else stage, label)
            for stage, label in manager.passes
        ]
        manager.finalize()
        return [manager]
