"""`fvac.check`, and the same check before a job."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fvac.copying.check import Check, check_copies
from fvac.copying.generators import seeded
from fvac.copying.replay import changed_constant, unfaithful
from fvac.engine.backends import backend_for
from fvac.models.problem import OtherGenerators, Problem
from fvac.models.simulator import Simulator
from fvac.problems import catalog


def check(problem: catalog.ProblemLike) -> Check:
    """Replay a simulator from copies taken in mid-episode, in at most 300 steps."""
    made = catalog.problem(problem)
    with _borrowed(made), _checked(made) as result:
        return result


@contextmanager
def job_on(problem: Problem, *, check: bool) -> Iterator[Check]:
    """Borrow a problem, and check it first unless its copies are known to be safe."""
    with _borrowed(problem):
        if not check or (isinstance(problem, Simulator) and problem.copies_are_safe):
            yield Check(problem.name, method="not checked")
        else:
            with _checked(problem) as result:
                yield result


@contextmanager
def _borrowed(problem: Problem) -> Iterator[None]:
    """Afterwards, the user's objects are put back."""
    outer = problem.generators  # of a job whose callback has begun this one
    problem.generators = OtherGenerators()
    try:
        yield
    finally:
        problem.generators = outer
        problem.release()


@contextmanager
def _checked(problem: Problem) -> Iterator[Check]:
    """Afterwards, the generators that the check found are put back where they were."""
    backend = backend_for(problem, np.random.default_rng(0))
    result = check_copies(backend)
    problem.release()
    with seeded(list(problem.generators.known), 0):
        yield result
    if change := changed_constant(backend):
        raise unfaithful(backend, change)
