"""`fvac.train`: run a learning method on a problem."""

from collections.abc import Callable
from functools import cache
from os import PathLike
from pkgutil import resolve_name
from typing import Any

from fvac.copying.audit import spendable
from fvac.copying.check import checked
from fvac.engine.engine import Engine
from fvac.errors import FvacError, require_choice, require_count, require_function, step_budget
from fvac.learning.contract import Learner, Task
from fvac.learning.result import Training, TrainingRun
from fvac.partitions.cells import Cells
from fvac.problems import catalog
from fvac.runs.checkpoints import carry_out
from fvac.runs.folder import holds_run, open_folder

METHODS = {
    "fvac": "learning.tabular.learner:default_learner",
    "paper": "paper.actor_critic:FlemingViotActorCritic",
    "tdac": "paper.actor_critic:TemporalDifferenceActorCritic",
    "fvrl": "paper.fvrl.methods:FlemingViotThresholds",
    "fvrl-mc": "paper.fvrl.methods:MonteCarloThresholds",
}


def train(
    problem: Any,
    steps: float | None = None,
    seed: int = 0,
    *,
    method: str = "fvac",
    objective: str | None = None,
    discount: float | None = None,
    cell: Callable[[Any], Any] | None = None,
    out: str | PathLike[str] | None = None,
    resume: bool = False,
    check: bool = True,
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
        discount: What a unit of time leaves of a reward: 0.99 under the discounted objective.
        cell: `cell(observation)`: a hashable summary to use in the observation's place.
        out: A new folder for the run's settings, history, policy and checkpoints.
        resume: Go on with the run in `out`, if there is one. Its budget may be raised.
        check: Whether to test, before and during the run, that copies of states are faithful.
        callback: `callback(row, learner)`, after each iteration. It may add columns to the row.
        settings: The method's hyperparameters.
    """
    problem = catalog.problem(problem)
    require_choice("method", method, METHODS)
    with checked(problem, check) as report:
        task = new_task(problem, steps, seed, objective, discount, cell)
        task.engine.audit, budget = report.audit(), task.steps
        task.steps = spendable(task.engine.audit, budget)

        @cache
        def begin() -> TrainingRun:
            learner = resolve_name(f"fvac.{METHODS[method]}")(task, **settings)
            return TrainingRun(task, learner, method, report)

        if not holds_run(out):
            begin()  # so that a wrong setting leaves no folder behind
        folder = open_folder(
            out,
            resume,
            "train",
            problem,
            steps=budget,
            seed=seed,
            method=method,
            objective=task.objective,
            discount=task.discount if task.objective == "discounted" else None,
            cell=cell,
            **settings,
        )

        def advance(run: TrainingRun) -> bool:
            going = run.iterate(budget)
            if going and callback is not None:
                problem.release()
                callback(run.history[-1], run.shown_learner())
            return going

        references = [problem, problem.allowed, cell, *filter(callable, settings.values())]
        return carry_out(begin, advance, folder, references).result()


def new_task(
    source: Any,
    steps: float | None,
    seed: int,
    objective: str | None = None,
    discount: float | None = None,
    cell: Callable[[Any], Any] | None = None,
) -> Task:
    problem = catalog.problem(source)
    objective, discount = problem.aim(objective, discount)
    require_count("seed", seed, 0)
    if cell is not None:
        require_function("cell", cell, "observation")
    if problem.actions < 2:
        raise FvacError(f"{problem.name} has one action, so there is no policy to learn.")
    engine = Engine(problem, seed, cells=Cells(cell), learning=True)
    return Task(engine, step_budget(steps), objective, discount)
