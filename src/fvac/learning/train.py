"""`fvac.train`: run a learning method on a problem."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from fvac.errors import FvacError, require_choice, require_count, require_probability, step_budget
from fvac.learning.contract import Learner, Task
from fvac.particles.engine import Engine
from fvac.policies.policy import Policy
from fvac.problems import catalog
from fvac.simulators.cells import Cells
from fvac.simulators.contract import OBJECTIVES

METHODS = {
    "paper": "paper.methods:FlemingViotActorCritic",
    "tdac": "paper.methods:TemporalDifferenceActorCritic",
}


@dataclass(frozen=True)
class Training:
    policy: Policy
    steps: int  # simulator steps used, each reset counted as one
    history: list[dict[str, Any]]  # one row for each iteration
    notes: list[str]
    method: str
    objective: str
    seconds: float


def train(
    problem: Any,
    steps: float | None = None,
    seed: int = 0,
    *,
    method: str = "paper",
    objective: str | None = None,
    discount: float = 0.99,
    cell: Callable[[Any], Any] | None = None,
    callback: Callable[[dict[str, Any], Learner], None] | None = None,
    **settings: Any,
) -> Training:
    """Learn a policy.

    Args:
        problem: A built-in's name, a file, or a simulator.
        steps: The most simulator steps to use. Without it, the method stops by its own rule.
        seed: The same seed gives the same result.
        method: One of `METHODS`.
        objective: "average", "episodic" or "discounted". By default, the problem's own.
        discount: What a unit of time leaves of a reward, under the discounted objective.
        cell: `cell(observation)`: a hashable summary to use in the observation's place.
        callback: `callback(row, learner)`, after each iteration. It may add columns to the row.
        settings: The method's hyperparameters.
    """
    began = time.perf_counter()
    require_choice("method", method, METHODS)
    task = new_task(problem, steps, seed, objective, discount, cell)
    learner: Learner = resolve_name(f"fvac.learning.{METHODS[method]}")(task, **settings)
    history: list[dict[str, Any]] = []
    while (row := learner.iterate()) is not None:
        history.append({"iteration": len(history) + 1, "steps": task.engine.steps, **row})
        if callback is not None:
            callback(history[-1], learner)
    seconds = time.perf_counter() - began
    policy, notes = learner.policy(), learner.notes()
    return Training(policy, task.engine.steps, history, notes, method, task.objective, seconds)


def new_task(
    source: Any,
    steps: float | None,
    seed: int,
    objective: str | None = None,
    discount: float = 0.99,
    cell: Callable[[Any], Any] | None = None,
) -> Task:
    problem = catalog.problem(source)
    objective = problem.objective if objective is None else objective
    require_choice("objective", objective, OBJECTIVES)
    require_count("seed", seed, 0)
    require_probability("discount", discount)
    if problem.actions < 2:
        raise FvacError(f"{problem.name} has one action, so there is no policy to learn.")
    engine = Engine(problem, seed, cells=Cells(cell), learning=True)
    return Task(engine, step_budget(steps), objective, discount)
