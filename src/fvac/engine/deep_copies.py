"""The backend of a `Simulator` in plain Python, whose states may be of any kind."""

from dataclasses import dataclass

import numpy as np

from fvac.copying.backend import Backend
from fvac.copying.deep import duplicate
from fvac.copying.generators import generators_among
from fvac.copying.snapshots import Walker
from fvac.errors import FvacError
from fvac.models.problem import AnyGenerator
from fvac.models.simulator import Simulator
from fvac.models.step import Outcome, Step
from fvac.observations import State


@dataclass(slots=True)
class _Shared:
    state: State
    holders: int = 0


class DeepCopyBackend(Backend):
    """Copy on write: slots share a state until one of them takes a step."""

    problem: Simulator
    copy_method = "deep copy"

    def __init__(self, simulator: Simulator, rng: np.random.Generator) -> None:
        self.problem = simulator
        self.rng = rng
        self._extra = simulator.extra
        self._held: dict[int, _Shared] = {}

    def reset(self, slot: int) -> Step:
        self.load(slot, self.problem.first_state(self.rng))
        return Step(duplicate(self.problem.observation(self._held[slot].state)))

    def advance(self, slot: int, action: int) -> Step:
        simulator, held = self.problem, self._held[slot]
        if held.holders > 1:
            held.holders -= 1
            held = self._held[slot] = _Shared(duplicate(held.state, self.rng), 1)
        result = simulator.step(held.state, action, self.rng, *self._extra)
        if type(result) is not Outcome:
            raise FvacError(f"The step function must return fvac.outcome(...), not {result!r}.")
        state, reward, duration, done, tally = result
        held.state = state
        observation = state if simulator.observe is None else simulator.observe(state)
        if type(observation) is not int:
            observation = duplicate(observation)
        return Step(observation, reward, duration, tally, done)

    def copy(self, source: int, target: int) -> None:
        self._hold(target, self._held[source])

    def save(self, slot: int) -> State:
        return duplicate(self._held[slot].state, self.rng)

    def load(self, slot: int, saved: State) -> None:
        self._hold(slot, _Shared(duplicate(saved, self.rng)))

    def generators(self, slot: int) -> list[AnyGenerator]:
        found = Walker().reachable([self._held[slot].state], [id(self.rng)])
        return generators_among(found)

    def _hold(self, slot: int, shared: _Shared) -> None:
        if slot in self._held:
            self._held[slot].holders -= 1
        self._held[slot] = shared
        shared.holders += 1
