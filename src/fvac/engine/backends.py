"""Which backend holds a problem's states."""

import numpy as np

from fvac.copying.backend import Adapter, Backend
from fvac.draws import SteerableGenerator
from fvac.engine.compiled import CompiledBackend
from fvac.engine.deep_copies import DeepCopyBackend
from fvac.models.problem import Problem
from fvac.models.simulator import Simulator


def backend_for(
    problem: Problem, rng: np.random.Generator, *, learning: bool = False, steerable: bool = False
) -> Backend:
    """A compiled simulator is always steerable."""
    if isinstance(problem, Simulator) and problem.compiled:
        return CompiledBackend(problem, rng)
    if steerable:
        rng = SteerableGenerator(rng.bit_generator)
    if isinstance(problem, Adapter):
        return problem.backend(rng, learning=learning)
    assert isinstance(problem, Simulator)
    return DeepCopyBackend(problem, rng)
