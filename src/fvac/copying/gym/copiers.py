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
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from fvac.copying.deep import HELP, duplicate
from fvac.copying.generators import is_generator
from fvac.copying.gym.bulk import Bulk, Version, find_bulk
from fvac.copying.gym.spaces import parts
from fvac.copying.snapshots import Entry, Walker, restore, write_fields
from fvac.errors import FvacError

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
_COSTLY = 20_000
_LOCKS = type(threading.Lock()), type(threading.RLock())
_DISPLAY_FIELD = re.compile("render|view|window|screen|surf|canvas|fig|writer|logger")
ADVICE = (
    "A hook can cover the whole state: pass fvac.Environment(env, get_state=..., set_state=...), "
    "or give the class fvac_get_state() and fvac_set_state(state)."
)


class Hook(NamedTuple):
    """A user's own way to copy one layer: an environment or a wrapper."""

    layer: Any
    get: Callable[[Any], Any]
    set: Callable[[Any, Any], None]


class Copier:
    """Takes the layers that have no hook field by field or, if `full`, by a deep copy.

    Generators are left out, so each copy goes on with fresh random numbers.
    """

    def __init__(self, layers: list[Any], hooks: list[Hook], constants: Collection[str]) -> None:
        self.layers, self.hooks, self.full = layers, hooks, False
        hooked = {id(hook.layer) for hook in hooks}
        self.roots = [layer for layer in layers if id(layer) not in hooked]
        self.constants = {
            (depth, name): vars(layer)[name]
            for depth, layer in enumerate(layers)
            for name in (*_known_constants(layer), *constants)
            if name in vars(layer)
        }
        walls = getattr(sys.modules.get("minigrid.core.world_object"), "Wall", EnvSpec)
        self.walker = Walker((gymnasium.Space, EnvSpec, walls))
        self.surveyor = Walker(self.walker.constant)  # it also looks where hooks have charge
        self._spare = np.random.default_rng(0)
        self.bulk: list[Bulk] = []
        self._settle()
        versions = {
            place: Version(value, Walker(self.walker.constant), self._fixed)
            for place, value in self.constants.items()
            if not place[1].startswith("_") or place[1] in constants
        }
        self._excused: set[type] = set()
        self._originals = {place: version for place, version in versions.items() if version.plain}
        self.bulk = find_bulk(self.roots, self.walker, self._fixed)
        self._settle()
        self._require_copyable()

    def _settle(self) -> None:
        self._fixed = {*map(id, self.layers), *map(id, self.constants.values())}
        self._skipped = self._fixed | {id(bulk.root) for bulk in self.bulk}

    @property
    def method(self) -> str:
        return "hook" if self.hooks else "full copy" if self.full else "snapshot"

    def take_for_user(self) -> list[Entry]:
        """A snapshot that gives back the user's very objects, and works before any reset."""
        fields = self.surveyor.walk(self.layers.copy(), self._fixed.copy())
        if self.hooks:
            with suppress(Exception):  # a hook may need a reset first
                return self.take() + fields
        elif any(self.surveyor.opaque.values()):
            return fields + self.take()
        return fields

    def take(self) -> list[Entry]:
        entries = self.walker.walk(self.roots.copy(), self._skipped.copy())
        for bulk in self.bulk:
            entries.append(bulk.take(self.walker, self._fixed))
        if self.walker.opaque or self.full:
            self._require_copyable()
            self.full = self.full or any(self.walker.opaque.values())
            if self.full:
                entries.append((_write_copies, self, self._full_copy()))
        if self.hooks:
            states = [duplicate(self._call(hook.get, hook.layer)) for hook in self.hooks]
            entries.append((_write_hooked, self, states))
        return entries

    def generators(self, spaces: bool = False) -> list[Any]:
        """Those in the layers, hooked or not, and perhaps those of their spaces."""
        found = self.survey()
        sampled = [v for v in found if spaces and isinstance(v, gymnasium.Space)]
        found += [part.np_random for space in sampled for part in parts(space)]
        return [value for value in found if is_generator(type(value))]

    def survey(self) -> list[Any]:
        """Every object in the layers, hooked or not, other than constants and bulk."""
        return self.surveyor.reachable(self.layers, self._skipped)

    def changed_constants(self) -> list[str]:
        watched = self.constants.keys() & self._originals
        return sorted(place[1] for place in watched if not self._originals[place].holds())

    def costly_fields(self) -> list[str]:
        """Those that have not changed, and take long to compare."""
        idle = [
            bulk.root for bulk in self.bulk if bulk.first.weight > _COSTLY and bulk.first.holds()
        ]
        fields = [field for layer in self.roots for field in vars(layer).items()]
        return [name for name, value in fields if id(value) in map(id, idle)]

    def copy_more(self) -> bool:
        """Copy the constants that changed, or else everything. False if it does already."""
        if changed := self.changed_constants():
            self.constants = {at: v for at, v in self.constants.items() if at[1] not in changed}
            self._settle()
            return True
        was_full, self.full = self.full, True
        return not was_full

    def _require_copyable(self) -> None:
        """Refuse before a restore can leave an extension module with parts that it has freed."""
        stuck = {kind for kind, copies in self.walker.opaque.items() if not copies} - self._excused
        self._excused |= {kind for kind in stuck if _is_plumbing(kind)}
        for layer in self.roots if stuck - self._excused else ():
            for name, value in vars(layer).items():
                if id(value) in self._fixed or _DISPLAY_FIELD.search(name):
                    continue
                held = set(map(type, self.walker.reachable([value], self._fixed)))
                for kind in held & stuck - self._excused:
                    raise FvacError(
                        f"{type(layer).__name__}.{name} holds a {kind.__name__}, which cannot be "
                        f"copied. If it never changes, pass constants=[{name!r}]. {ADVICE} {HELP}"
                    )
        self._excused |= stuck

    def _full_copy(self) -> tuple[list[dict[str, Any]], list[Any]]:
        """The layers' fields, and the objects in them that all copies share."""
        leaves, opaque = self.walker.leaves, self.walker.opaque
        found = self.walker.reachable(self.roots, self._skipped)
        shared = [v for v in found if type(v) in leaves or opaque.get(type(v)) is False]
        shared += [*self.layers, *self.constants.values(), *(bulk.root for bulk in self.bulk)]
        return _deep_copy([vars(layer) for layer in self.roots], shared), shared

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a hook with a spare `np_random`, which it may save and rewind as it likes."""
        core = self.layers[-1]
        own, core._np_random = core._np_random, self._spare
        try:
            return function(*arguments)
        finally:
            core._np_random = own


def _is_plumbing(kind: type) -> bool:
    """Locks, files and read-only views hold none of a model's state."""
    views = MappingView, types.MappingProxyType, weakref.ref, property, types.MethodDescriptorType
    return issubclass(kind, (io.IOBase, *views)) or kind in _LOCKS


def _known_constants(layer: Any) -> list[str]:
    modules = [base.__module__ for base in type(layer).__mro__]
    return [
        name
        for package, names in _KNOWN_CONSTANTS.items()
        if any(module.startswith(package) for module in modules)
        for name in names
    ]


def _deep_copy(value: Any, shared: list[Any]) -> Any:
    try:
        return copy.deepcopy(value, {id(item): item for item in shared})
    except (TypeError, copy.Error) as error:
        raise FvacError(f"The environment cannot be copied: {error}.") from error


def _write_copies(copier: Copier, contents: tuple[list[dict[str, Any]], list[Any]]) -> None:
    copies = _deep_copy(*contents)
    restore([(write_fields, *pair) for pair in zip(copier.roots, copies, strict=True)])


def _write_hooked(copier: Copier, states: list[Any]) -> None:
    rng = copier.layers[-1]._np_random
    for hook, state in zip(copier.hooks, states, strict=True):
        copier._call(hook.set, hook.layer, duplicate(state, rng))
