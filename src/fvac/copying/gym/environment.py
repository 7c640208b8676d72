"""A Gymnasium environment as a problem."""

import re
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from fvac.copying.backend import Adapter
from fvac.copying.gym import spaces
from fvac.copying.gym.backend import EnvironmentBackend
from fvac.copying.gym.copiers import Copier, Hook
from fvac.copying.gym.layers import Env, Layers
from fvac.copying.gym.loan import Loan
from fvac.copying.gym.tables import tabulate
from fvac.errors import FvacError, require_choice
from fvac.markov.objective import OBJECTIVES
from fvac.models.problem import OtherGenerators
from fvac.models.spaces import Spaces
from fvac.models.tabulation import Tabulation
from fvac.observations import Event, State

GetState = Callable[[Any], State]  # of the user's own class of environment
SetState = Callable[[Any, State], None]

_HOMES = {"MiniGrid-": "minigrid:", "BabyAI-": "minigrid:", "fvac/": "fvac.envs:"}


class Environment(Adapter):
    """A Gymnasium environment. Jobs borrow the object itself, and give it back as they found it.

    Args:
        env: The environment, with any wrappers.
        get_state: `get_state(env.unwrapped)` returns all that changes in it.
        set_state: `set_state(env.unwrapped, state)` puts that back.
        constants: The names of fields that never change in place, which snapshots can skip.
        objective: By default "episodic". With no time limit, it is "average" until a job sees an
            episode end.
        event: The event that `estimate` and `solve` measure by default.
    """

    spaces: Spaces

    def __init__(
        self,
        env: Env,
        *,
        get_state: GetState | None = None,
        set_state: SetState | None = None,
        constants: Collection[str] = (),
        objective: str | None = None,
        event: Event | None = None,
    ) -> None:
        _require_environment(env)
        core, layers = env.unwrapped, Layers(env)
        self.env = env
        self.name = core.spec.id if core.spec else type(core).__name__
        self.observation_space = env.observation_space
        self.action_space = env.action_space
        self.spaces = spaces.describe(env.action_space, env.observation_space)
        self.actions = self.spaces.count
        self.states = spaces.size(env.observation_space)
        self.real_valued = spaces.is_real(env.observation_space)
        self.time_limit = layers.time_limit
        self.objective = objective or _default_objective(core, self.time_limit)
        if self.objective is not None:
            require_choice("objective", self.objective, OBJECTIVES)
        self.event = event
        hooks = _hooks(layers.all, get_state, set_state)
        self.loan = Loan(env, layers, Copier(layers.all, hooks, _constants(layers.all, constants)))
        self._options = {"get_state": get_state, "set_state": set_state, "constants": constants}

    def backend(self, rng: np.random.Generator, *, learning: bool) -> EnvironmentBackend:
        return EnvironmentBackend(self, rng, learning)

    def release(self) -> None:
        self.loan.give_back()

    def identity(self) -> tuple[object, ...]:
        code = [(type(layer).step, type(layer).reset) for layer in self.loan.layers.all]
        spec = self.loan.core.spec
        arguments = spec.kwargs if spec else None
        return *super().identity(), self.name, str(self.observation_space.shape), code, arguments

    def tabulate(self, most_states: int | None = None) -> Tabulation:
        return self._tabulation

    @cached_property
    def _tabulation(self) -> Tabulation:
        return tabulate(self.loan.layers.all[0], self.time_limit) or super().tabulate()

    def __reduce__(self) -> tuple[object, ...]:
        self.release()
        options = {**self._options, "objective": self.objective, "event": self.event}
        return _remake, (self.env, options, self.generators)


def make(name: str, parameters: dict[str, Any]) -> Environment | None:
    """The environment with this id, or None if Gymnasium knows none like it."""
    module = next((home for start, home in _HOMES.items() if name.startswith(start)), "")
    try:
        return Environment(gymnasium.make(module + name, **parameters))
    except (gymnasium.error.Error, ImportError, TypeError, ValueError, KeyError) as error:
        if not re.search(r"-v\d+$", name):
            return None
        raise FvacError(f"Gymnasium cannot make {name}: {error}") from error


def _remake(env: Env, options: dict[str, Any], generators: OtherGenerators) -> Environment:
    made = Environment(env, **options)
    known = list(generators.known)
    if known:  # pickling may have built the environment's own anew
        own = made.backend(np.random.default_rng(0), learning=False).other_generators()
        known[: len(own)] = own
    made.generators = generators._replace(known=known)
    return made


def _require_environment(env: object) -> None:
    if not isinstance(env, gymnasium.Env):
        raise FvacError(f"fvac needs one gymnasium.Env, not a {type(env).__name__}.")
    for name in ("action_space", "observation_space"):
        if not hasattr(env, name):
            raise FvacError(f"{type(env).__name__} has no {name}.")


def _default_objective(core: Env, time_limit: int | None) -> str | None:
    return getattr(core, "fvac_objective", None) if time_limit is None else "episodic"


def _hooks(layers: list[Env], get_state: GetState | None, set_state: SetState | None) -> list[Hook]:
    """Those of the layers' classes. The two functions, if given, are the innermost layer's."""
    hooks = []
    for layer in layers:
        if layer is layers[-1] and (get_state or set_state):
            getter, setter = get_state, set_state
        else:
            getter = getattr(type(layer), "fvac_get_state", None)
            setter = getattr(type(layer), "fvac_set_state", None)
        if callable(getter) and callable(setter):
            hooks.append(Hook(layer, getter, setter))
        elif getter or setter:
            raise FvacError("A hook needs two functions: one to get the state, and one to set it.")
    return hooks


def _constants(layers: list[Env], given: Collection[str]) -> list[str]:
    names = [given] if isinstance(given, str) else list(given)
    for name in names:
        if not any(name in vars(layer) for layer in layers):
            raise FvacError(f"constants names {name!r}, but the environment has no such field.")
    return names
