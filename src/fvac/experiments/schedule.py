"""Running a comparison's trials side by side, so that no failure costs another's result."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, as_completed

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
    executor: Executor, scorer: Scorer, trials: list[Trial], retry: bool
) -> Iterator[Record]:
    """With `retry`, the trials that a dead process took with it each get a process of their own."""
    futures, stranded = {}, []
    try:
        for trial in trials:
            try:
                futures[submit(executor, run_trial, scorer, trial)] = trial
            except BrokenExecutor:
                if not retry:
                    raise
                stranded.append(trial)
        for future in as_completed(futures):
            error = future.exception()
            if retry and isinstance(error, BrokenExecutor):
                stranded.append(futures[future])
            else:
                yield future.result() if error is None else _failure(futures[future], error)
    finally:
        if not retry:  # our own processes are ended outright
            for future in futures:
                future.cancel()
    for trial in stranded:
        with local_processes(1) as alone:
            yield from run_on(alone, scorer, [trial], retry=False)


def _failure(trial: Trial, error: BaseException) -> Record:
    return Record(trial.label, trial.seed, f"{type(error).__name__}: {error}")
