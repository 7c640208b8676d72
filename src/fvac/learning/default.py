"""The default method: a table of cells or, for observations that a table cannot hold, a network."""

import math
from typing import Any

from fvac.errors import FvacError
from fvac.learning.tabular.learner import TabularLearner
from fvac.learning.task import Learner, Task
from fvac.models.problem import Problem

_MOST_FOR_A_TABLE = 32  # whole numbers in an observation


def default_learner(task: Task, network: object = None, **settings: Any) -> Learner:
    if network is None:
        network = needs_network(task.engine.problem)
    if network is False:
        return TabularLearner(task, **settings)
    if callable(network):
        settings["network"] = network
    elif network is not True:
        raise FvacError(
            "network must be True, False, or a function from the number of outputs to a pair "
            f"(init, apply), not {network!r}."
        )
    from fvac.learning.neural.learner import NeuralLearner  # JAX takes a second to import

    return NeuralLearner(task, **settings)


def needs_network(problem: Problem) -> bool:
    if problem.real_valued or not hasattr(problem, "observation_space"):
        return problem.real_valued
    from fvac.copying.gym.spaces import parts

    sizes = (math.prod(part.shape or ()) for part in parts(problem.observation_space))
    return sum(sizes) > _MOST_FOR_A_TABLE
