"""`fvac.estimate`: from its arguments to a run."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor
from functools import partial
from pkgutil import resolve_name

from fvac.errors import FvacError, require_choice, require_count, require_function
from fvac.estimation.job import Job
from fvac.estimation.result import Estimate
from fvac.estimation.run import EstimationRun
from fvac.estimation.stopping import DEFAULT_ERROR
from fvac.estimation.workers import Workers
from fvac.models.quantities import DISTRIBUTION, QUANTITIES, Quantity, chosen_quantity
from fvac.observations import Event, Observation
from fvac.partitions.partition import Levels, Partition, Shells
from fvac.policies.policy import PolicyLike, as_policy
from fvac.problems import catalog
from fvac.runs.budget import Budget
from fvac.runs.checking import job_on
from fvac.runs.folder import Out, open_folder
from fvac.runs.loop import carry_out

METHODS = {  # each is loaded when it is asked for
    "nested": "fvac.estimation.default:default_estimator",
    "one-set": "fvac.paper.one_set:OneSetEstimator",
    "monte-carlo": "fvac.estimation.ensemble.estimator:MonteCarlo",
}

Score = Callable[[Observation], float]
Sets = Sequence[Event | Collection[Observation]]


def estimate(
    problem: catalog.ProblemLike,
    steps: float | None = None,
    seed: int = 0,
    *,
    event: Event | None = None,
    policy: PolicyLike = None,
    quantity: str | Quantity | None = None,
    rel_error: float | None = None,
    seconds: float | None = None,
    cell: Partition | None = None,
    score: Score | None = None,
    sets: Sets | None = None,
    method: str = "nested",
    out: Out = None,
    resume: bool = False,
    check: bool = True,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[float, float | None], object] | None = None,
) -> Estimate:
    """A long-run quantity with a 95% interval, however rare the states that decide it.

    It stops at the first of `steps`, `rel_error` and `seconds`; without any, at an error of 5%.

    Args:
        problem: A built-in's name, a file, or a simulator.
        steps: The most simulator steps to use, the pilot's included.
        seed: The same seed gives the same result, on any number of cores, unless time runs out.
        event: `event(observation) -> bool`. By default, the problem's own, if it has one.
        policy: A trained policy, or a function, mapping or array that gives an action, or the
            actions' probabilities, for each observation. By default, uniform.
        quantity: The long-run "probability" of the event (the default, if there is one), the
            "reward" per unit of time, the "ratio" of reward to tally, the "return" of an episode,
            the mean "time_to_event" from the start, the chance of "hitting" the event in an
            episode, or the "distribution" over the cells.
        rel_error: The standard error to stop at, as a share of the value.
        seconds: The time to stop at.
        cell: `cell(observation)`: a hashable summary that steers in the observation's place.
        score: `score(observation)`: each whole number that it passes is a level.
        sets: Nested sets, innermost first: collections of observations, or tests of membership.
        method: "nested", or for comparison the paper's "one-set" or plain "monte-carlo".
        out: A new folder for the run's settings, history, result and checkpoints.
        resume: Go on with the run in `out`, if there is one. Its limits may be raised.
        check: Whether to test, before and during the run, that copies of states are faithful.
        workers: How many of this machine's cores to use. By default, all.
        executor: A `concurrent.futures` executor to run the repetitions on instead.
        progress: `progress(steps used, steps expected or None)`, called after each round.
    """
    budget = Budget.of(steps, rel_error=rel_error, seconds=seconds)
    if budget == Budget():
        budget = Budget(rel_error=DEFAULT_ERROR)
    model = catalog.problem(problem)
    if not isinstance(quantity, Quantity):
        quantity = chosen_quantity(model, quantity, event, [*QUANTITIES, DISTRIBUTION])
    if progress is not None:
        require_function("progress", progress, "steps", "expected")
    require_count("seed", seed, 0)
    require_choice("method", method, METHODS)
    job = Job(model, quantity, as_policy(policy), _partition(cell, score, sets))
    estimator = resolve_name(METHODS[method])(job, seed)

    def observe(run: EstimationRun) -> None:
        if progress is not None:
            progress(run.steps, run.steps_expected(budget))

    arguments = {"seed": seed, "quantity": quantity.name, "method": method, **vars(budget)}
    arguments |= {"event": quantity.event, "policy": job.policy}
    arguments |= {"cell": cell, "score": score, "sets": sets}
    if quantity.discount < 1:
        arguments["discount"] = quantity.discount
    with job_on(model, check=check) as checked, Workers(workers, executor) as pool:
        begin = partial(EstimationRun, estimator, method, pool, checked)
        folder = open_folder(out, "estimate", model, arguments, resume=resume)
        references = [model, quantity.event, job.policy, job.partition, pool]
        run = carry_out(begin, budget, observe=observe, folder=folder, references=references)
        return run.result()


def _partition(cell: Partition | None, score: Score | None, sets: Sets | None) -> Partition | None:
    if sum(given is not None for given in (cell, score, sets)) > 1:
        raise FvacError("Give only one of cell, score and sets: each says how to steer.")
    if score is not None:
        require_function("score", score, "observation")
        return Levels(score)
    if sets is not None:
        return Shells(sets)
    if cell is not None:
        require_function("cell", cell, "observation")
    return cell
