"""Which backend holds a problem's states."""

import numpy as np

from fvac.copying.backend import Adapter, Backend
from fvac.engine.compiled import CompiledBackend
from fvac.engine.deep_copies import DeepCopyBackend
from fvac.models.problem import Problem
from fvac.models.simulator import Simulator


def backend_for(problem: Problem, rng: np.random.Generator, *, learning: bool = False) -> Backend:
    if isinstance(problem, Adapter):
        return problem.backend(rng, learning=learning)
    assert isinstance(problem, Simulator)
    return CompiledBackend(problem, rng) if problem.compiled else DeepCopyBackend(problem, rng)
