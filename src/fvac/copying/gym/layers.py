"""An environment's wrappers, and the time limits among them."""

import math
from typing import Any, NamedTuple, TypeAlias

import gymnasium
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeAwareObservation, TimeLimit

Env: TypeAlias = gymnasium.Env[Any, Any]


class Clock(NamedTuple):
    """A field that counts an episode's steps toward a limit."""

    layer: Env
    field: str
    limit: float


class Layers:
    """The wrappers that `gymnasium.make` adds on the outside are skipped, for speed."""

    def __init__(self, env: Env) -> None:
        self.outer_limit = math.inf  # their time limit, which the backend keeps in their place
        while type(env) in (TimeLimit, OrderEnforcing, PassiveEnvChecker):
            assert isinstance(env, gymnasium.Wrapper)
            if isinstance(env, TimeLimit):
                self.outer_limit = min(self.outer_limit, env._max_episode_steps)
            env = env.env
        self.all = [env]  # outermost first
        while isinstance(env, gymnasium.Wrapper):
            env = env.env
            self.all.append(env)
        self.clocks = [clock for clock in map(_clock, self.all) if clock is not None]

    @property
    def time_limit(self) -> int | None:
        limit = min([self.outer_limit, *(clock.limit for clock in self.clocks)])
        return None if limit == math.inf else int(limit)

    @property
    def show_time(self) -> bool:
        return any(isinstance(layer, TimeAwareObservation) for layer in self.all)


def _clock(layer: Env) -> Clock | None:
    if isinstance(layer, TimeLimit):
        return Clock(layer, "_elapsed_steps", layer._max_episode_steps)
    if any(base.__name__ == "MiniGridEnv" for base in type(layer).__mro__):
        return Clock(layer, "step_count", vars(layer)["max_steps"] or math.inf)
    return None
