"""Snapshots that can be pickled, and read by another environment that was made the same way."""

import io
import pickle
import types
from collections import Counter
from typing import Any, TypeAlias

import cloudpickle
import numpy as np
from gymnasium import Space

from fvac.copying.generators import is_generator
from fvac.copying.gym.copiers import Copier
from fvac.copying.snapshots import is_display
from fvac.errors import FvacError

Anchors: TypeAlias = dict[Any, object]  # each name is the same in environments made alike

_CODE = (types.FunctionType, types.CellType, types.ModuleType)


def find_anchors(copier: Copier) -> Anchors:
    """The objects that a pickle names instead of holding: layers, constants, code and handles."""
    anchors: Anchors = {"copier": copier}
    anchors.update(enumerate(copier.layers))
    for (depth, name), constant in copier.constants.items():
        anchors[depth, name] = constant
    for number, bulk in enumerate(copier.bulk):
        anchors["bulk", number] = bulk
        anchors["bulk root", number] = bulk.root
    counts: Counter[str] = Counter()
    for value in copier.survey():
        if _is_anchor(value, copier):
            name = type(value).__qualname__
            counts[name] += 1
            anchors[name, counts[name]] = value
    return anchors


def _is_anchor(value: object, copier: Copier) -> bool:
    if value is copier.core._np_random:  # it comes and goes
        return False
    kind = type(value)
    is_handle = copier.surveyor.cannot_copy(kind) or is_display(kind)
    return kind in _CODE or is_handle or is_generator(kind) or isinstance(value, Space | io.IOBase)


class Saved:
    """A snapshot, which turns into bytes only if it is pickled or goes to another environment.

    Without anchors, its content is those bytes.
    """

    def __init__(self, anchors: Anchors | None, content: Any) -> None:
        self.anchors = anchors
        self.content = content

    def __reduce__(self) -> tuple[type["Saved"], tuple[None, bytes]]:
        return Saved, (None, self._bytes())

    def content_for(self, anchors: Anchors) -> Any:
        if self.anchors is not None and self.anchors["copier"] is anchors["copier"]:
            return self.content
        return _Reader(self._bytes(), anchors).load()

    def _bytes(self) -> bytes:
        if self.anchors is None:
            return self.content
        file = io.BytesIO()
        try:
            _Writer(file, self.anchors).dump(self.content)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise FvacError(f"The environment's state cannot be saved: {error}.") from error
        return file.getvalue()


class _Writer(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, anchors: Anchors) -> None:
        super().__init__(file)
        self.names = {id(value): name for name, value in anchors.items() if value is not None}

    def persistent_id(self, value: object) -> str | None:
        name = self.names.get(id(value))
        return None if name is None else repr(name)

    def reducer_override(self, value: object) -> object:
        """Keep a view of an array a view."""
        if type(value) is np.ndarray and type(value.base) is np.ndarray:
            base = value.base
            is_contiguous = base.flags.c_contiguous or base.flags.f_contiguous
            if is_contiguous and not base.dtype.hasobject:
                offset = value.ctypes.data - base.ctypes.data
                return np.ndarray, (value.shape, value.dtype, base, offset, value.strides)
        return super().reducer_override(value)


class _Reader(pickle.Unpickler):
    def __init__(self, data: bytes, anchors: Anchors) -> None:
        super().__init__(io.BytesIO(data))
        self.anchors = {repr(name): value for name, value in anchors.items()}

    def persistent_load(self, name: str) -> object:
        if name not in self.anchors:
            raise FvacError("This state was saved from an environment that was made differently.")
        return self.anchors[name]
