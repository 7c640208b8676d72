"""A simulator seen by its states, which are Markov even if its observations are not."""

from collections.abc import Callable, Hashable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np

from fvac.errors import FvacError
from fvac.estimation.job import Job
from fvac.models.simulator import Simulator
from fvac.observations import Observation, State, hashable, scalars
from fvac.policies.policy import Policy, PolicyLike, action_probabilities


def by_state(job: Job) -> Job:
    """The same job, with each state as its own observation and cell."""
    simulator = job.problem
    assert isinstance(simulator, Simulator)
    if simulator.observe is None:
        return job
    quantity, policy = job.quantity, job.policy
    if quantity.event is not None:
        quantity = replace(quantity, event=partial(_of_state, quantity.event, simulator))
    if policy is not None:
        policy = _StatePolicy(policy, simulator)
    return Job(_Unobserved(simulator), quantity, policy, partition=_key)


class _Unobserved(Simulator):
    def __init__(self, simulator: Simulator) -> None:
        vars(self).update(vars(simulator), original=simulator, observe=None)
        if simulator.allowed is not None:
            self.allowed = partial(_of_state, simulator.allowed, simulator)

    def __reduce__(self) -> tuple[object, ...]:
        return _Unobserved, (vars(self)["original"],)


class _StatePolicy(Policy):
    def __init__(self, policy: PolicyLike, simulator: Simulator) -> None:
        self.rule = policy
        self.simulator = simulator

    def probabilities(self, observations: Sequence[State], masks: np.ndarray) -> np.ndarray:
        seen = [deepcopy(self.simulator.observation(state)) for state in observations]
        return action_probabilities(self.rule, seen, masks)

    def preferences(self, observations: Sequence[State]) -> np.ndarray:
        allowed = np.ones((len(observations), self.simulator.actions), bool)
        return self.probabilities(observations, allowed)

    def contents(self) -> tuple[dict[str, object], dict[str, np.ndarray]]:
        raise FvacError("Save the policy itself.")


def _of_state(
    function: Callable[[Observation], object], simulator: Simulator, state: State
) -> object:
    return function(simulator.observation(state))


class _Unique:
    """A cell that no other state is in."""

    def __hash__(self) -> int:
        return id(self)


def _key(state: State) -> Hashable:
    """A state that is not plain data is like no other, so that the states never run out."""
    try:
        key = hashable(state)
    except (FvacError, TypeError):
        return _Unique()
    return key if all(value == value for value in scalars(key)) else _Unique()
