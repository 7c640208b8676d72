"""`fvac.train`: from its arguments to a run."""

from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import Any

from fvac.engine.engine import Engine
from fvac.errors import FvacError, require_choice, require_count, require_function
from fvac.learning.task import Learner, Task
from fvac.learning.training import Training, TrainingRun
from fvac.models.problem import chosen_objective
from fvac.partitions.cells import Cells
from fvac.partitions.partition import Partition
from fvac.problems import catalog
from fvac.runs.budget import Budget
from fvac.runs.checking import job_on
from fvac.runs.folder import Out, holds_run, open_folder
from fvac.runs.loop import Row, carry_out, spendable

METHODS = {  # each is loaded when it is asked for
    "fvac": "fvac.learning.default:default_learner",
    "paper": "fvac.paper.actor_critic:FlemingViotActorCritic",
    "tdac": "fvac.paper.actor_critic:TemporalDifferenceActorCritic",
    "fvrl": "fvac.paper.fvrl.methods:FlemingViotThresholds",
    "fvrl-mc": "fvac.paper.fvrl.methods:MonteCarloThresholds",
}


def train(
    problem: catalog.ProblemLike,
    steps: float | None = None,
    seed: int = 0,
    *,
    method: str = "fvac",
    objective: str | None = None,
    discount: float | None = None,
    cell: Partition | None = None,
    out: Out = None,
    resume: bool = False,
    check: bool = True,
    callback: Callable[[Row, Learner], object] | None = None,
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
    model = catalog.problem(problem)
    require_choice("method", method, METHODS)
    with job_on(model, check=check) as checked:
        task = new_task(model, steps, seed, objective=objective, discount=discount, cell=cell)
        budget, asked = task.budget, task.given_objective

        @cache
        def begin() -> TrainingRun:
            task.engine.audit = checked.audit()
            task.budget = spendable(budget, task.engine.audit)
            task.given_objective = asked.settled(episode_ended=checked.episode_ended)
            learner = resolve_name(METHODS[method])(task, **settings)
            return TrainingRun(task, learner, method, checked)

        def observe(run: TrainingRun) -> None:
            if callback is not None:
                model.release()
                callback(run.history[-1], run.learner)

        if not holds_run(out):
            begin()  # so that a wrong setting leaves no folder behind
        arguments = {"steps": budget.steps, "seed": seed, "method": method, **asked.arguments}
        arguments |= {"cell": cell, **settings}
        folder = open_folder(out, "train", model, arguments, resume=resume)
        references = [model, model.allowed, cell, *filter(callable, settings.values())]
        run = carry_out(begin, budget, observe=observe, folder=folder, references=references)
        return run.result()


def new_task(
    problem: catalog.ProblemLike,
    steps: float | None,
    seed: int,
    *,
    objective: str | None = None,
    discount: float | None = None,
    cell: Partition | None = None,
) -> Task:
    model = catalog.problem(problem)
    chosen = chosen_objective(model, objective, discount)
    require_count("seed", seed, 0)
    if cell is not None:
        require_function("cell", cell, "observation")
    if model.actions < 2:
        raise FvacError(f"{model.name} has one action, so there is no policy to learn.")
    return Task(Engine(model, seed, cells=Cells(cell), learning=True), Budget.of(steps), chosen)
