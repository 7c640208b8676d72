"""Large tables and arrays, which snapshots share for as long as they stay the same."""

from typing import Any

import numpy as np

from fvac.copying.snapshots import Entry, Walker, restore

_PLAIN = {dict, list, tuple, set, np.ndarray}
_LEAST_WEIGHT = 500


class Version:
    """What a table held at one time. Comparing with it is far quicker than taking it."""

    def __init__(self, root: Any, walker: Walker, skipped: set[int]) -> None:
        found = [root]
        self.entries = walker.walk(found, {id(root), *skipped})
        self.plain = all(type(value) in _PLAIN or type(value) in walker.leaves for value in found)
        pairs = [(target, contents) for _, target, contents in self.entries]
        self.arrays = [(now, now.tobytes()) for now, _ in pairs if type(now) is np.ndarray]
        pairs = [pair for pair in pairs if type(pair[0]) is not np.ndarray]
        self.targets, self.contents = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        self.objects = found

    @property
    def weight(self) -> int:
        """Roughly the nanoseconds that a comparison takes."""
        items = sum(map(len, self.targets))
        return 20 * len(self.objects) + items + sum(array.nbytes for array, _ in self.arrays) // 8

    def holds(self) -> bool:
        try:
            same = self.plain and self.targets == self.contents
        except ValueError:  # one array took the place of another
            return False
        return same and all(then.startswith(_memory(now)) for now, then in self.arrays)


def _memory(array: np.ndarray) -> Any:
    return array if array.flags.c_contiguous and array.dtype.kind in "biuf" else array.tobytes()


class Bulk:
    def __init__(self, version: Version) -> None:
        self.root, self.version, self.first = version.objects[0], version, version

    def take(self, walker: Walker, skipped: set[int]) -> Entry:
        if not self.version.holds():
            self.version = Version(self.root, walker, skipped)
        return Bulk.write, self, self.version

    def write(self, version: Version) -> None:
        if version is not self.version or not version.holds():
            restore(version.entries)
            self.version = version


def find_bulk(roots: list[Any], walker: Walker, skipped: set[int]) -> list[Bulk]:
    """The largest pieces of plain data under the roots, if they are large."""
    result, covered = [], set(skipped)
    for value in walker.reachable(roots, skipped):
        if type(value) in (dict, list, np.ndarray) and id(value) not in covered:
            version = Version(value, walker, skipped)
            if version.plain and version.weight >= _LEAST_WEIGHT:
                result.append(Bulk(version))
                covered.update(map(id, version.objects))
    return result
