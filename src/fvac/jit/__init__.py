"""Everything that imports Numba. Look here first when a new Numba breaks the tests."""

from fvac.jit.decorators import (
    CompiledFunction,
    hot,
    inline,
    is_compiled,
    jitable,
    kernel,
    python_function,
    routine,
    specialize,
)

__all__ = [
    "CompiledFunction",
    "hot",
    "inline",
    "is_compiled",
    "jitable",
    "kernel",
    "python_function",
    "routine",
    "specialize",
]
