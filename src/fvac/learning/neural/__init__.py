"""The default learner where a table cannot serve. Importing this file does not import JAX."""

import math
from typing import Any

from fvac.errors import FvacError
from fvac.learning.contract import Learner, Task
from fvac.models.problem import Problem

_MOST_FOR_A_TABLE = 32  # whole numbers in an observation


def learner_for(task: Task, settings: dict[str, Any]) -> Learner | None:
    """The neural learner, or None if a table is to be used. Takes `network` out of `settings`."""
    network = settings.pop("network", None)
    if not (network is None or isinstance(network, bool) or callable(network)):
        raise FvacError(
            "network must be True, False, or a function from the number of outputs to a pair "
            f"(init, apply), not {network!r}."
        )
    if not (_needs_network(task.engine.problem) if network is None else network):
        return None
    from fvac.learning.neural.learner import NeuralLearner

    return NeuralLearner(task, **settings, **({"network": network} if callable(network) else {}))


def _needs_network(problem: Problem) -> bool:
    if problem.real_valued or not hasattr(problem, "observation_space"):
        return problem.real_valued
    from fvac.copying.gym.spaces import parts

    sizes = (math.prod(part.shape or ()) for part in parts(problem.observation_space))
    return sum(sizes) > _MOST_FOR_A_TABLE
