"""Running a comparison's trials side by side, so that no failure costs another's result."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed

from fvac.experiments.scoring import Scorer
from fvac.experiments.trial import Record, Trial, run_trial
from fvac.runs.executors import local_processes, submit


def run_here(scorer: Scorer, trials: list[Trial]) -> Iterator[Record]:
    for trial in trials:
        try:
            yield run_trial(scorer, trial)
        except Exception as error:
            yield _failure(trial, error)


def run_on(
    executor: Executor, scorer: Scorer, trials: list[Trial], *, retry: bool
) -> Iterator[Record]:
    """With `retry`, the trials that a dead process took with it each get a process of their own."""
    futures: dict[Future[Record], Trial] = {}
    lost = []
    try:
        for trial in trials:
            try:
                futures[submit(executor, run_trial, scorer, trial)] = trial
            except BrokenExecutor:
                if not retry:
                    raise
                lost.append(trial)
        for future in as_completed(futures):
            error = future.exception()
            if error is None:
                yield future.result()
            elif retry and isinstance(error, BrokenExecutor):
                lost.append(futures[future])
            else:
                yield _failure(futures[future], error)
    finally:
        if not retry:  # our own processes are ended outright
            for future in futures:
                future.cancel()
    for trial in lost:
        with local_processes(1) as alone:
            yield from run_on(alone, scorer, [trial], retry=False)


def _failure(trial: Trial, error: BaseException) -> Record:
    return Record(trial.label, trial.seed, error=f"{type(error).__name__}: {error}")
