"""Snapshots that can be pickled, and read by another environment that was made the same way."""

import io
import pickle
import types
from collections import Counter
from typing import Any

import cloudpickle
import numpy as np
from gymnasium import Space

from fvac.copying.generators import is_generator
from fvac.copying.gym.copiers import Copier
from fvac.copying.snapshots import is_display
from fvac.errors import FvacError

Anchors = dict[Any, Any]


def find_anchors(copier: Copier) -> Anchors:
    """The objects that a pickle names instead of holding: layers, constants, code and handles."""
    anchors: Anchors = {"copier": copier, **dict(enumerate(copier.layers)), **copier.constants}
    counts: Counter[str] = Counter()
    for number, bulk in enumerate(copier.bulk):
        anchors["bulk", number], anchors["bulk root", number] = bulk, bulk.root
    for value in copier.survey():
        kind = type(value)
        if value is copier.layers[-1]._np_random:  # it comes and goes
            continue
        code = kind in (types.FunctionType, types.CellType, types.ModuleType)
        handle = copier.surveyor.opaque.get(kind) is False or is_display(kind)
        if code or handle or is_generator(kind) or isinstance(value, Space | io.IOBase):
            counts[kind.__qualname__] += 1
            anchors[kind.__qualname__, counts[kind.__qualname__]] = value
    return anchors


class Saved:
    """A snapshot, which turns into bytes only if it is pickled or goes to another environment."""

    def __init__(self, anchors: Anchors | None, content: Any) -> None:
        self.anchors, self.content = anchors, content

    def __reduce__(self) -> tuple[Any, ...]:
        return Saved, (None, self._bytes())

    def content_for(self, anchors: Anchors) -> Any:
        at_home = self.anchors is not None and self.anchors["copier"] is anchors["copier"]
        return self.content if at_home else _Reader(self._bytes(), anchors).load()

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

    def persistent_id(self, value: Any) -> Any:
        name = self.names.get(id(value))
        return None if name is None else repr(name)

    def reducer_override(self, value: Any) -> Any:
        """Keep a view of an array a view."""
        base = value.base if type(value) is np.ndarray else None
        if type(base) is not np.ndarray or not base.flags.forc or base.dtype.hasobject:
            return super().reducer_override(value)
        offset = value.ctypes.data - base.ctypes.data
        return np.ndarray, (value.shape, value.dtype, base, offset, value.strides)


class _Reader(pickle.Unpickler):
    def __init__(self, data: bytes, anchors: Anchors) -> None:
        super().__init__(io.BytesIO(data))
        self.anchors = {repr(name): value for name, value in anchors.items()}

    def persistent_load(self, name: str) -> Any:
        if name not in self.anchors:
            raise FvacError("This state was saved from an environment that was made differently.")
        return self.anchors[name]
