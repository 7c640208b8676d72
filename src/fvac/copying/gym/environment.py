"""A Gymnasium environment as a problem."""

import math
import re
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeAwareObservation, TimeLimit

from fvac.copying.gym import spaces
from fvac.copying.gym.backend import EnvironmentBackend
from fvac.copying.gym.copiers import ADVICE, Copier, Hook
from fvac.copying.gym.endless import never_ends
from fvac.copying.gym.saving import Anchors, find_anchors
from fvac.copying.gym.tables import tabulate
from fvac.copying.snapshots import Entry, restore
from fvac.errors import FvacError, require_choice
from fvac.markov.objective import OBJECTIVES
from fvac.models.problem import Problem
from fvac.models.spaces import Spaces
from fvac.models.tabulation import Tabulation

_DISCIPLINED = {"gymnasium", "minigrid", "fvac"}  # their classes draw from `np_random` alone
_HOMES = {"MiniGrid-": "minigrid:", "BabyAI-": "minigrid:", "fvac/": "fvac.envs:"}


class Environment(Problem):
    """A Gymnasium environment. Jobs borrow the object itself, and give it back as they found it.

    Args:
        env: The environment, with any wrappers.
        get_state: `get_state(env.unwrapped)` returns all that changes in it.
        set_state: `set_state(env.unwrapped, state)` puts that back.
        constants: The names of fields that never change in place, which snapshots can skip.
        objective: By default "episodic", or "average" if `step` plainly never ends an episode.
        event: The event that `estimate` and `solve` measure by default.
    """

    spaces: Spaces

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        *,
        get_state: Callable[[Any], Any] | None = None,
        set_state: Callable[[Any, Any], None] | None = None,
        constants: Collection[str] = (),
        objective: str | None = None,
        event: Callable[[Any], bool] | None = None,
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise FvacError(f"fvac needs one gymnasium.Env, not a {type(env).__name__}.")
        for name in ("action_space", "observation_space"):
            if not hasattr(env, name):
                raise FvacError(f"{type(env).__name__} has no {name}.")
        self._options = {"get_state": get_state, "set_state": set_state, "constants": constants}
        self.env, self.core, self.event = env, env.unwrapped, event
        self.name = self.core.spec.id if self.core.spec else type(self.core).__name__
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.spaces = spaces.describe(env.action_space, env.observation_space)
        self.actions, self.states = self.spaces.count, spaces.size(env.observation_space)
        self.real_valued = spaces.is_real(env.observation_space)
        self.keep = spaces.keeper(env.observation_space)
        self.inner, self.outer_limit = _peel(env)
        layers = _layers(self.inner)
        self.clocks, limits = _clocks(layers)
        limit = min([self.outer_limit, *limits])
        self.time_limit = None if limit == math.inf else int(limit)
        self.sees_time = any(isinstance(layer, TimeAwareObservation) for layer in layers)
        endless = self.time_limit is None and all(map(never_ends, layers))
        declared = getattr(self.core, "fvac_objective", None) if self.time_limit is None else None
        self.objective = objective or declared or ("average" if endless else "episodic")
        require_choice("objective", self.objective, OBJECTIVES)
        hooks = _hooks(layers, get_state, set_state)
        self.copier = Copier(layers, hooks, _constants(layers, constants))
        self.anchors: Anchors = find_anchors(self.copier)
        self.holder: EnvironmentBackend | None = None
        self._own_state: list[Entry] = []

    def backend(self, rng: np.random.Generator, learning: bool) -> EnvironmentBackend:
        return EnvironmentBackend(self, rng, learning)

    def lend(self, backend: EnvironmentBackend) -> None:
        """Let a backend use the environment, which draws no window meanwhile."""
        if self.holder is None:
            self._own_state = self.copier.take_for_user()
        else:
            self.holder.park()
        self.holder = backend
        if self.core.render_mode == "human":
            self.core.render_mode = None

    def release(self) -> None:
        if self.holder is not None:
            try:
                self.holder.park()
            finally:
                self.holder = self.core._np_random = None
                restore(self._own_state)

    @property
    def copy_method(self) -> str:  # type: ignore[override]
        return self.copier.method

    def other_generators(self) -> list[Any]:
        homes = {type(layer).__module__.partition(".")[0] for layer in self.copier.layers}
        if homes <= _DISCIPLINED:
            return []
        own = self.copier.generators(spaces=True)
        return [*super().other_generators(), *(g for g in own if g is not self.core._np_random)]

    def changed_constants(self) -> list[str]:
        return self.copier.changed_constants()

    def copy_more(self) -> bool:
        return self.copier.copy_more()

    def advice_on_copies(self) -> str:
        return ADVICE

    def notes_on_copies(self) -> list[str]:
        if not (names := self.copier.costly_fields()):
            return []
        return [
            f"Each copy has to look through {', '.join(names)}. If that never changes, "
            f"fvac.Environment(env, constants={names}) runs faster."
        ]

    def identity(self) -> tuple[Any, ...]:
        layers = [(type(layer).step, type(layer).reset) for layer in self.copier.layers]
        arguments = self.core.spec.kwargs if self.core.spec else None
        return *super().identity(), self.name, str(self.observation_space.shape), layers, arguments

    def tabulate(self, most_states: int | None = None) -> Tabulation:
        return self._tabulation

    @cached_property
    def _tabulation(self) -> Tabulation:
        return tabulate(self.inner, self.time_limit) or super().tabulate()

    def __reduce__(self) -> tuple[Any, ...]:
        self.release()
        options = {**self._options, "objective": self.objective, "event": self.event}
        return _remake, (self.env, options, self.generators, self.reseeds)


def _remake(
    env: gymnasium.Env[Any, Any], options: dict[str, Any], generators: Any, reseeds: bool
) -> Environment:
    made = Environment(env, **options)
    own = made.other_generators() if generators else []  # pickling may have built them anew
    made.generators, made.reseeds = [*own, *generators[len(own) :]], reseeds
    return made


def make(name: str, parameters: dict[str, Any]) -> Environment | None:
    """The environment with this id, or None if Gymnasium knows none like it."""
    module = "".join(home for start, home in _HOMES.items() if name.startswith(start))
    try:
        return Environment(gymnasium.make(module + name, **parameters))
    except (gymnasium.error.Error, ImportError, TypeError, ValueError, KeyError) as error:
        if not re.search(r"-v\d+$", name):
            return None
        raise FvacError(f"Gymnasium cannot make {name}: {error}") from error


def _peel(env: Any) -> tuple[Any, Any]:
    """The environment inside the wrappers that `gymnasium.make` adds, and their time limit."""
    limit = math.inf
    while type(env) in (TimeLimit, OrderEnforcing, PassiveEnvChecker):
        if type(env) is TimeLimit:
            limit = min(limit, env._max_episode_steps)
        env = env.env
    return env, limit


def _layers(env: Any) -> list[Any]:
    return [env, *_layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def _clocks(layers: list[Any]) -> tuple[list[tuple[Any, str]], list[float]]:
    """The fields that count steps toward a time limit, and those limits."""
    clocks = []
    limits: list[float] = []
    for layer in layers:
        if isinstance(layer, TimeLimit):
            clocks.append((layer, "_elapsed_steps"))
            limits.append(layer._max_episode_steps)
        elif any(base.__name__ == "MiniGridEnv" for base in type(layer).__mro__):
            clocks.append((layer, "step_count"))
            limits.append(layer.max_steps or math.inf)
    return clocks, limits


def _hooks(layers: list[Any], get_state: Any, set_state: Any) -> list[Hook]:
    hooks = []
    for layer in layers:
        pair = [getattr(type(layer), f"fvac_{verb}_state", None) for verb in ("get", "set")]
        if layer is layers[-1] and (get_state or set_state):
            pair = [get_state, set_state]
        if any(pair) and not all(map(callable, pair)):
            raise FvacError("A hook needs two functions: one to get the state, and one to set it.")
        if any(pair):
            hooks.append(Hook(layer, *pair))  # type: ignore[arg-type]
    return hooks


def _constants(layers: list[Any], given: Collection[str]) -> list[str]:
    names = [given] if isinstance(given, str) else list(given)
    for name in names:
        if not any(name in vars(layer) for layer in layers):
            raise FvacError(f"constants names {name!r}, but the environment has no such field.")
    return names
