"""`fvac.estimate`: from its arguments to a run."""

import math
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor
from functools import partial
from os import PathLike
from typing import Any

from fvac.copying.check import checked
from fvac.errors import FvacError, require_choice, require_count, require_function
from fvac.estimation.estimation import Estimate, Estimation
from fvac.estimation.limits import Limits
from fvac.estimation.repetition import Job
from fvac.estimation.run import Run
from fvac.estimation.spreading import Spreader
from fvac.observations import hashable
from fvac.paper.one_set import OneSetRun
from fvac.particles.nested import ARRIVALS, HITS, OCCUPANCY, RATIO, RETURN, REWARD
from fvac.policies.policy import as_policy
from fvac.problems import catalog
from fvac.problems.solve import chosen_quantity
from fvac.runs.checkpoints import carry_out
from fvac.runs.folder import open_folder

METHODS = ("nested", "one-set", "monte-carlo")
MEASURES = {
    "probability": OCCUPANCY,
    "time_to_event": ARRIVALS,
    "hitting": HITS,
    "reward": REWARD,
    "ratio": RATIO,
    "return": RETURN,
}
QUANTITIES = (*MEASURES, "distribution")

Function = Callable[[Any], Any]


def estimate(
    problem: Any,
    steps: float | None = None,
    seed: int = 0,
    *,
    event: Function | None = None,
    policy: Any = None,
    quantity: str | None = None,
    rel_error: float | None = None,
    seconds: float | None = None,
    cell: Function | None = None,
    score: Function | None = None,
    sets: Sequence[Function | Collection[Any]] | None = None,
    method: str = "nested",
    out: str | PathLike[str] | None = None,
    resume: bool = False,
    check: bool = True,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[float, float | None], None] | None = None,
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
    limits = Limits.checked(steps, rel_error, seconds)
    problem, steering = catalog.problem(problem), {"cell": cell, "score": score, "sets": sets}
    quantity, event = chosen_quantity(problem, quantity, event, QUANTITIES)
    measure = MEASURES.get(quantity, REWARD if event is None else OCCUPANCY)
    if progress is not None:
        require_function("progress", progress, "steps", "expected")
    policy = as_policy(policy)
    job = Job(problem, measure, event, policy, _cell_function(**steering))
    run = _new_run(job, seed, method, quantity)
    with checked(problem, check) as report, Spreader(job, workers, executor) as spread:
        if isinstance(run, Run):
            run.audit = report.audit()
        settings = {"seed": seed, "quantity": quantity, "method": method, **vars(limits)}
        settings |= {"event": event, "policy": policy, **steering}
        folder = open_folder(out, resume, "estimate", problem, **settings)

        def advance(estimation: Estimation) -> bool:
            estimation.run.job.cancelled = job.cancelled
            going = estimation.advance(limits, spread)
            if going and progress is not None:
                progress(estimation.run.steps, estimation.expected(limits))
            return going

        fresh = partial(Estimation, run, quantity, method, report)
        return carry_out(fresh, advance, folder, [problem, event, policy, job.cell]).result()


def _new_run(job: Job, seed: int, method: str, quantity: str) -> Run | OneSetRun:
    require_count("seed", seed, 0)
    require_choice("method", method, METHODS)
    if method != "one-set":
        return Run(job, seed, nested=method == "nested", whole=quantity == "distribution")
    if quantity not in ("reward", "probability"):
        raise FvacError(f"The one-set method gives a reward or a probability, not a {quantity}.")
    return OneSetRun(job, seed)


def _cell_function(cell: Any, score: Any, sets: Any) -> Function | None:
    if sum(given is not None for given in (cell, score, sets)) > 1:
        raise FvacError("Give only one of cell, score and sets: each says how to steer.")
    if score is not None:
        require_function("score", score, "observation")
        return partial(_level, score)
    if cell is not None:
        require_function("cell", cell, "observation")
    if sets is None:
        return cell
    try:
        tests = [one if callable(one) else partial(_holds, set(map(hashable, one))) for one in sets]
    except TypeError as error:
        raise FvacError("sets must list collections of observations, or functions.") from error
    return partial(_shell, tests)


def _level(score: Function, observation: Any) -> int:
    value = score(observation)
    try:
        return math.floor(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise FvacError(
            f"The score of {observation!r} is {value!r}, not a finite number."
        ) from error


def _holds(members: set[Any], observation: Any) -> bool:
    return hashable(observation) in members


def _shell(tests: list[Function], observation: Any) -> int:
    return next((index for index, test in enumerate(tests) if test(observation)), len(tests))
