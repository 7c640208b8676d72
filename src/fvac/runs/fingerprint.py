"""Checksums of users' models and functions, to tell whether a run is resumed with the same ones."""

from collections.abc import Iterable, Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType
from zlib import crc32

import numpy as np

from fvac.jit import python_function
from fvac.models.problem import Problem
from fvac.policies.policy import Policy


def fingerprint(value: object) -> str:
    """The same in every process. It follows code, constants, closures and global variables."""
    checksum = 0
    for part in _parts(value, {}):
        checksum = crc32(part, checksum)
    return f"{checksum:08x}"


def _parts(value: object, seen: dict[int, object]) -> Iterator[bytes]:
    value = python_function(value)
    if isinstance(value, bool | int | float | str | bytes | np.generic | None):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield value.tobytes()
    elif id(value) not in seen:
        seen[id(value)] = value
        yield type(value).__name__.encode()
        for item in _contents(value):
            yield from _parts(item, seen)


def _contents(value: object) -> Iterable[object]:
    match value:
        case tuple() | list():
            return value
        case dict():
            return list(value.items())
        case partial():
            return value.func, value.args, value.keywords
        case MethodType():
            return value.__func__, value.__self__
        case CodeType():
            return value.co_code, value.co_consts, value.co_names
        case FunctionType():
            captured = [cell.cell_contents for cell in value.__closure__ or ()]
            if (value.__module__ or "").startswith("fvac."):
                return value.__qualname__, captured
            names = _names(value.__code__)
            used = [value.__globals__.get(name) for name in names]
            return value.__code__, value.__defaults__, captured, used
        case Problem():
            return value.identity()
        case Policy():
            return value.contents()
        case _ if hasattr(value, "__dataclass_fields__") and not isinstance(value, type):
            return [getattr(value, name) for name in value.__dataclass_fields__]
    return ()


def _names(code: CodeType) -> list[str]:
    inner = (_names(item) for item in code.co_consts if isinstance(item, CodeType))
    return sorted(set(code.co_names).union(*inner))
