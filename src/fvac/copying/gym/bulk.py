"""Large tables and arrays, which snapshots share for as long as they stay the same."""

from collections.abc import Iterable, Sized
from typing import Any

import numpy as np

from fvac.copying.snapshots import Entry, Walker, restore

_PLAIN = {dict, list, tuple, set, np.ndarray}  # `==` or their bytes tell whether they changed

# Costs are in rough nanoseconds. An item of a container costs 1.
_OBJECT_COST = 20
_BYTES_PER_NANOSECOND = 8
_LEAST_COST = 500  # a smaller table is as quick to take again as to compare


class Version:
    """What a table held at one time. Comparing with it is far quicker than taking it."""

    def __init__(self, root: object, walker: Walker, skipped: set[int]) -> None:
        self.root = root
        self.objects = [root]
        self.entries = walker.walk(self.objects, {id(root), *skipped})
        self.plain = all(
            type(value) in _PLAIN or type(value) in walker.leaves for value in self.objects
        )
        self.arrays: list[tuple[np.ndarray, bytes]] = []
        self.containers: list[Sized] = []
        self.contents: list[object] = []
        for _, target, contents in self.entries:
            if type(target) is np.ndarray:
                self.arrays.append((target, target.tobytes()))
            else:
                self.containers.append(target)
                self.contents.append(contents)

    @property
    def cost(self) -> int:
        """Of one comparison."""
        items = sum(map(len, self.containers))
        array_bytes = sum(array.nbytes for array, _ in self.arrays)
        return _OBJECT_COST * len(self.objects) + items + array_bytes // _BYTES_PER_NANOSECOND

    def is_current(self) -> bool:
        """Whether the table is known to hold the same now."""
        try:
            if not self.plain or self.containers != self.contents:
                return False
        except ValueError:  # one array took the place of another
            return False
        # `startswith` compares with an array's memory in place, where `==` would need a copy.
        return all(saved.startswith(_memory(array)) for array, saved in self.arrays)


def _memory(array: np.ndarray) -> Any:
    """The array's bytes, as a buffer."""
    if array.flags.c_contiguous and array.dtype.kind in "biuf":
        return array
    return array.tobytes()


class Bulk:
    """One large table, with its first version and its latest."""

    def __init__(self, version: Version) -> None:
        self.root = version.root
        self.first = version
        self.version = version

    def take(self, walker: Walker, skipped: set[int]) -> Entry:
        if not self.version.is_current():
            self.version = Version(self.root, walker, skipped)
        return Bulk.write, self, self.version

    def write(self, version: Version) -> None:
        if version is not self.version or not version.is_current():
            restore(version.entries)
            self.version = version


def find_bulk(roots: Iterable[object], walker: Walker, skipped: set[int]) -> list[Bulk]:
    """The largest pieces of plain data under the roots, if they are large."""
    found = []
    covered = set(skipped)
    for value in walker.reachable(roots, skipped):
        if type(value) in (dict, list, np.ndarray) and id(value) not in covered:
            version = Version(value, walker, skipped)
            if version.plain and version.cost >= _LEAST_COST:
                found.append(Bulk(version))
                covered.update(map(id, version.objects))
    return found
