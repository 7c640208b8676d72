"""The built-in problems as Gymnasium environments. Importing this module registers them."""

from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces

from fvac.copying.deep import duplicate
from fvac.models.simulator import Simulator
from fvac.observations import Action, Observation, State
from fvac.problems import catalog


class ProblemEnv(gymnasium.Env[Observation, Action]):
    """A built-in's steps. Its observation is one number, or an array of counts."""

    def __init__(self, source: str, render_mode: None = None, **parameters: Any) -> None:
        self.problem = cast(Simulator, catalog.problem(source, **parameters)).interpreted()
        self.state = duplicate(self.problem.example)
        self.fvac_objective = self.problem.objective
        self.action_space = spaces.Discrete(self.problem.actions)
        shape = np.shape(self._observation())
        states = cast(int, self.problem.states)
        self.observation_space = (
            spaces.Box(0, min(states, 2**31), shape, np.int64) if shape else spaces.Discrete(states)
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = duplicate(self.problem.first_state(self.np_random))
        return self._observation(), {}

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        problem = self.problem
        result = problem.step(self.state, int(action), self.np_random, *problem.extra)
        self.state = result.state
        info = {"step_duration": float(result.duration), "step_tally": float(result.tally)}
        return self._observation(), float(result.reward), result.done, False, info

    def fvac_get_state(self) -> State:
        return self.state

    def fvac_set_state(self, state: State) -> None:
        self.state = state

    def _observation(self) -> Observation:
        observation = self.problem.observation(self.state)
        return np.array(observation, np.int64) if type(observation) is tuple else int(observation)


for _name in catalog.BUILT_INS:
    gymnasium.register(f"fvac/{_name}-v0", "fvac.envs:ProblemEnv", kwargs={"source": _name})
