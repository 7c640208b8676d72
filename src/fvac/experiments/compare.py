"""`fvac.compare`: methods and settings over many seeds, at equal step budgets."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from fvac.errors import FvacError, require_choice, require_count, step_budget
from fvac.experiments.comparison import TOLERANCE, Comparison
from fvac.experiments.plan import Plan
from fvac.experiments.schedule import run_here, run_on
from fvac.experiments.scoring import Scorer
from fvac.experiments.trial import Record
from fvac.learning.train import METHODS, train
from fvac.markov.objective import AVERAGE, Objective
from fvac.models.problem import chosen_objective
from fvac.problems import catalog
from fvac.runs.executors import core_count, local_processes
from fvac.runs.folder import Out, open_folder

MAX_SEEDS = 100_000
_SHARED = {"steps", "seed", "seeds", "objective", "discount", "target", "out", "resume"}


def compare(
    problem: catalog.ProblemLike,
    methods: Sequence[str | Mapping[str, Any]] | None = None,
    seeds: int | Iterable[int] = 10,
    steps: float | None = None,
    *,
    objective: str | None = None,
    discount: float | None = None,
    target: float | None = None,
    out: Out = None,
    resume: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Train each method with each seed, and score the policies exactly wherever that is possible.

    Args:
        problem: A built-in's name, a file, or a simulator.
        methods: Names, or mappings of "method", an optional "label", and arguments of `train`.
            By default "fvac", with "paper" and "tdac" where they apply.
        seeds: How many (counting from 0), or which.
        steps: Each run's budget. By default, what the first method used with the same seed.
        objective: As in `train`, like `discount`, `out` and `resume`.
        target: The least value that counts as solved. By default, 10% short of the optimum.
        workers: How many local processes to use. By default, one for each core.
        executor: Where to run instead. With `out`, its workers must see the same folder.
        progress: `progress(done, total)`, after each run.
    """
    model = catalog.problem(problem)
    seeds, workers, budget = _seeds(seeds), core_count(workers), step_budget(steps)
    variants = {} if methods is None else _variants(methods)
    scorer = Scorer.of(model, chosen_objective(model, objective, discount))
    if scorer.objective.provisional:
        scorer = replace(scorer, objective=_settled(scorer, budget, seeds[0]))
    maximised, optimum = scorer.objective, scorer.optimum
    if methods is None:
        papers_apply = maximised.is_average and model.states is not None
        variants = _variants(["fvac", "paper", "tdac"] if papers_apply else ["fvac"])
    shared = {"steps": budget, **maximised.arguments}
    described = [{"label": label, **arguments} for label, arguments in variants.items()]
    arguments = {"methods": described, "seeds": seeds, "target": target, **shared}
    folder = open_folder(out, "compare", model, arguments, resume=resume)
    plan = Plan(variants, seeds, shared, folder)
    if target is None and optimum is not None:
        target = optimum - TOLERANCE * abs(optimum)

    def comparison() -> Comparison:
        return Comparison(model.name, maximised.name, optimum, target, plan.finished())

    try:
        for record in _records(scorer, plan, executor, workers):
            plan.keep(record)
            if progress is not None:
                progress(len(plan.records), len(plan.keys))
    finally:
        if folder is not None and plan.records:
            comparison().publish(folder, finished=len(plan.records) == len(plan.keys))
    if all(record.error for record in plan.records.values()):
        raise FvacError(f"Every run failed. The first: {plan.finished()[0].error}")
    return comparison()


def _settled(scorer: Scorer, steps: int | None, seed: int) -> Objective:
    """All runs need one objective. Without a table, a first training shows if episodes end."""
    if scorer.table is not None:
        return AVERAGE
    return Objective(train(scorer.problem, steps, seed).objective)


def _records(
    scorer: Scorer, plan: Plan, executor: Executor | None, workers: int
) -> Iterator[Record]:
    with ExitStack() as stack:
        own = executor is None and min(workers, len(plan.ready())) > 1
        while trials := plan.ready():
            if own and (executor is None or any(r.error for r in plan.records.values())):
                executor = stack.enter_context(local_processes(min(workers, len(plan.keys))))
            if executor is None:
                yield from run_here(scorer, trials)
            else:
                yield from run_on(executor, scorer, trials, retry=own)


def _variants(methods: Sequence[str | Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    variants = {}
    for entry in [methods] if isinstance(methods, str | Mapping) else methods:
        arguments = dict(entry) if isinstance(entry, Mapping) else {"method": entry}
        if "method" not in arguments:
            raise FvacError(f"The entry {arguments} names no method.")
        require_choice("method", arguments["method"], METHODS)
        if shared := sorted(arguments.keys() & _SHARED):
            raise FvacError(f"{shared[0]} belongs to the whole comparison, not to one method.")
        settings = [
            name if callable(value) else f"{name}={value}"
            for name, value in arguments.items()
            if name != "method"
        ]
        label = str(arguments.pop("label", " ".join([arguments["method"], *settings])))
        if label in variants:
            raise FvacError(f"Two methods are called {label!r}. Give each its own label.")
        variants[label] = arguments
    if not variants:
        raise FvacError("Name at least one method to compare.")
    return variants


def _seeds(seeds: int | Iterable[int]) -> list[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        require_count("seeds", seeds)
        seeds = range(min(int(seeds), MAX_SEEDS + 1))
    chosen = list(seeds)
    for seed in chosen:
        require_count("each seed", seed, 0)
    if not 0 < len(set(chosen)) == len(chosen) <= MAX_SEEDS:
        raise FvacError(f"seeds must be from 1 to {MAX_SEEDS:,} different numbers.")
    return [int(seed) for seed in chosen]
