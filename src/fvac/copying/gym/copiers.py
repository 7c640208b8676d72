"""Ways to take and restore the state of an environment and its wrappers."""

import copy
import io
import re
import sys
import threading
import types
import weakref
from collections.abc import Callable, Collection, MappingView
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from fvac.copying.deep import HELP, duplicate
from fvac.copying.generators import generators_among
from fvac.copying.gym.bulk import Bulk, Version, find_bulk
from fvac.copying.gym.spaces import parts
from fvac.copying.snapshots import Entry, Walker, write_fields
from fvac.errors import FvacError
from fvac.models.problem import AnyGenerator
from fvac.observations import State

Layer: TypeAlias = gymnasium.Env[Any, Any]  # an environment, or a wrapper around one
Fields: TypeAlias = dict[str, object]

# Fields that the environments of these packages never change in place.
_KNOWN_CONSTANTS = {
    "gymnasium.envs.toy_text": (
        *("P", "desc", "initial_state_distrib", "reward_range", "locs", "locs_colors", "_cliff"),
        *("window_size", "cell_size", "shape"),
    ),
    "gymnasium.envs.classic_control": ("low", "high"),
    "gymnasium.core": ("metadata", "_metadata", "_saved_kwargs"),
    "gymnasium.utils.ezpickle": ("_ezpickle_args", "_ezpickle_kwargs"),
}
_COSTLY = 20_000  # nanoseconds to compare a field, above which the user is told of `constants=`
_LOCKS = (type(threading.Lock()), type(threading.RLock()))
_VIEWS = (MappingView, types.MappingProxyType, weakref.ref, property, types.MethodDescriptorType)
_DISPLAY_FIELD = re.compile("render|view|window|screen|surf|canvas|fig|writer|logger")
ADVICE = (
    "A hook can cover the whole state: pass fvac.Environment(env, get_state=..., set_state=...), "
    "or give the class fvac_get_state() and fvac_set_state(state)."
)


class Hook(NamedTuple):
    """A user's own way to copy one layer."""

    layer: Layer
    get: Callable[[Any], State]
    set: Callable[[Any, State], None]


class FieldName(NamedTuple):
    depth: int  # of the layer, counted from the outermost
    name: str


class Copier:
    """Takes the layers that have no hook field by field or, if `full`, by a deep copy.

    Generators are left out, so each copy goes on with fresh random numbers.
    """

    def __init__(self, layers: list[Layer], hooks: list[Hook], constants: Collection[str]) -> None:
        self.layers = layers
        self.core = layers[-1]
        self.hooks = hooks
        self.full = False
        hooked = {id(hook.layer) for hook in hooks}
        self.roots = [layer for layer in layers if id(layer) not in hooked]
        self.walker = Walker(_constant_types())
        self.surveyor = Walker(_constant_types())  # it also looks where hooks have charge
        self._spare_rng = np.random.default_rng(0)
        self._excused: set[type] = set()  # these cannot be copied, and need not be

        self.constants = _constant_fields(layers, constants)
        self.bulk: list[Bulk] = []
        self._update_ids()
        self._originals = self._versions_to_watch(constants)
        self.bulk = find_bulk(self.roots, self.walker, self._fixed)
        self._update_ids()
        self._require_copyable()

    @property
    def method(self) -> str:
        if self.hooks:
            return "hook"
        return "full copy" if self.full else "snapshot"

    def take(self) -> list[Entry]:
        entries = self.walker.walk([*self.roots], self._skipped.copy())
        for bulk in self.bulk:
            entries.append(bulk.take(self.walker, self._fixed))
        if self.walker.opaque:
            self._require_copyable()
            if any(self.walker.opaque.values()):
                self.full = True
        if self.full:
            entries.append((Copier._write_full_copy, self, self._full_copy()))
        if self.hooks:
            states = [duplicate(self._call(hook.get, hook.layer)) for hook in self.hooks]
            entries.append((Copier._write_hooked, self, states))
        return entries

    def take_for_user(self) -> list[Entry]:
        """A snapshot that gives back the user's very objects, and works before any reset."""
        fields = self.surveyor.walk([*self.layers], self._fixed.copy())
        if self.hooks:
            with suppress(Exception):  # a hook may need a reset first
                return self.take() + fields
        elif any(self.surveyor.opaque.values()):
            return fields + self.take()
        return fields

    def generators(self, *, spaces: bool = False) -> list[AnyGenerator]:
        """Those in the layers, hooked or not, and perhaps those of their spaces."""
        found = self.survey()
        if spaces:
            for space in [value for value in found if isinstance(value, gymnasium.Space)]:
                found += [part.np_random for part in parts(space)]
        return generators_among(found)

    def survey(self) -> list[object]:
        """Every object in the layers, hooked or not, other than constants and bulk."""
        return self.surveyor.reachable(self.layers, self._skipped)

    def changed_constants(self) -> list[str]:
        return sorted(
            field.name
            for field, original in self._originals.items()
            if field in self.constants and not original.is_current()
        )

    def costly_fields(self) -> list[str]:
        """Those that have not changed, and take long to compare."""
        costly = {
            id(bulk.root)
            for bulk in self.bulk
            if bulk.first.cost > _COSTLY and bulk.first.is_current()
        }
        return [
            name
            for layer in self.roots
            for name, value in vars(layer).items()
            if id(value) in costly
        ]

    def copy_more(self) -> bool:
        """Copy the constants that changed, or else everything. False if it does already."""
        if changed := self.changed_constants():
            self.constants = {
                field: value for field, value in self.constants.items() if field.name not in changed
            }
            self._update_ids()
            return True
        if self.full:
            return False
        self.full = True
        return True

    def _update_ids(self) -> None:
        """No walk enters what is fixed. A snapshot's walk also skips the bulk, taken apart."""
        self._fixed = {*map(id, self.layers), *map(id, self.constants.values())}
        self._skipped = self._fixed | {id(bulk.root) for bulk in self.bulk}

    def _versions_to_watch(self, declared: Collection[str]) -> dict[FieldName, Version]:
        """The constants that can be compared, and that are public or the user's own choice."""
        versions = {}
        for field, value in self.constants.items():
            if field.name in declared or not field.name.startswith("_"):
                version = Version(value, Walker(_constant_types()), self._fixed)
                if version.plain:
                    versions[field] = version
        return versions

    def _require_copyable(self) -> None:
        """Refuse before a restore can leave an extension module with parts that it has freed."""
        uncopyable = {kind for kind, copies in self.walker.opaque.items() if not copies}
        suspects = {kind for kind in uncopyable - self._excused if not _holds_no_state(kind)}
        if suspects:
            for layer in self.roots:
                self._refuse_fields(layer, suspects)
        self._excused |= uncopyable

    def _refuse_fields(self, layer: Layer, uncopyable: set[type]) -> None:
        for name, value in vars(layer).items():
            if id(value) in self._fixed or _DISPLAY_FIELD.search(name):
                continue
            for held in self.walker.reachable([value], self._fixed):
                if type(held) in uncopyable:
                    raise FvacError(
                        f"{type(layer).__name__}.{name} holds a {type(held).__name__}, which "
                        f"cannot be copied. If it never changes, pass constants=[{name!r}]. "
                        f"{ADVICE} {HELP}"
                    )

    def _full_copy(self) -> tuple[list[Fields], list[object]]:
        """The layers' fields, and the objects in them that all copies share."""
        walker = self.walker
        shared = [
            value
            for value in walker.reachable(self.roots, self._skipped)
            if type(value) in walker.leaves or walker.cannot_copy(type(value))
        ]
        shared += self.layers
        shared += self.constants.values()
        shared += [bulk.root for bulk in self.bulk]
        return _deep_copy([vars(layer) for layer in self.roots], shared), shared

    def _write_full_copy(self, contents: tuple[list[Fields], list[object]]) -> None:
        saved, shared = contents
        for layer, fields in zip(self.roots, _deep_copy(saved, shared), strict=True):
            write_fields(layer, fields)

    def _write_hooked(self, states: list[State]) -> None:
        rng = self.core._np_random
        for hook, state in zip(self.hooks, states, strict=True):
            self._call(hook.set, hook.layer, duplicate(state, rng))

    def _call(self, function: Callable[..., State], *arguments: object) -> State:
        """Call a hook with a spare `np_random`, which it may save and rewind as it likes."""
        own = self.core._np_random
        self.core._np_random = self._spare_rng
        try:
            return function(*arguments)
        finally:
            self.core._np_random = own


def _constant_types() -> tuple[type, ...]:
    minigrid = sys.modules.get("minigrid.core.world_object")
    if minigrid is not None:  # most of a grid's objects are walls, and they never change
        return gymnasium.Space, EnvSpec, minigrid.Wall
    return gymnasium.Space, EnvSpec


def _constant_fields(layers: list[Layer], declared: Collection[str]) -> dict[FieldName, object]:
    return {
        FieldName(depth, name): vars(layer)[name]
        for depth, layer in enumerate(layers)
        for name in (*_known_constants(layer), *declared)
        if name in vars(layer)
    }


def _known_constants(layer: Layer) -> list[str]:
    modules = [base.__module__ for base in type(layer).__mro__]
    return [
        name
        for package, names in _KNOWN_CONSTANTS.items()
        if any(module.startswith(package) for module in modules)
        for name in names
    ]


def _holds_no_state(kind: type) -> bool:
    """Locks, files and read-only views hold none of a model's state."""
    return kind in _LOCKS or issubclass(kind, (io.IOBase, *_VIEWS))


def _deep_copy(fields: list[Fields], shared: list[object]) -> list[Fields]:
    try:
        return copy.deepcopy(fields, {id(item): item for item in shared})
    except (TypeError, copy.Error) as error:
        raise FvacError(f"The environment cannot be copied: {error}.") from error
