"""Where a round's repetitions run. Their results do not depend on it."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from time import perf_counter
from typing import Any

from fvac.errors import FvacError
from fvac.estimation.guide import plain_guide
from fvac.estimation.repetition import Job
from fvac.particles.nested import Rules, run_nested
from fvac.runs.executors import core_count, local_processes, submit

_PATIENCE = 1.0  # the seconds of Python simulation after which processes are worth starting


class Spreader(ExitStack):
    """A `map` over the user's executor, or else over this machine's cores.

    Steps that seldom need Python run in threads. Others run here until processes are ready.
    """

    def __init__(self, job: Job, workers: int | None, executor: Executor | None) -> None:
        super().__init__()
        self.job, self.executor, self.cores = job, executor, core_count(workers)
        self.threads: Executor | None = None
        self.pool: Executor | None = None
        self.warming: list[Future[Any]] = []
        self.busy, self.called = 0.0, False

    def __call__(self, function: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
        if self.executor is not None:
            return _remotely(self.executor, function, tasks)
        if self.cores == 1 or len(tasks) == 1:
            return self._here(function, tasks)
        if tasks[0].job.threads_help:
            self.threads = self.threads or self.enter_context(ThreadPoolExecutor(self.cores))
            return list(self.threads.map(function, tasks))
        results: list[Any] = []
        while len(results) < len(tasks) and not self._processes_ready():
            results += self._here(function, tasks[len(results) :][:1])
        return results + _remotely(self.pool, function, tasks[len(results) :])

    def __exit__(self, *details: Any) -> bool | None:
        """After an error or Ctrl-C, the threads still at work are told to stop."""
        self.job.cancelled.set()
        return super().__exit__(*details)

    def _here(self, function: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
        began = perf_counter()
        results = list(map(function, tasks))
        self.busy += (perf_counter() - began) * self.called  # the first call may be compiling
        self.called = True
        return results

    def _processes_ready(self) -> bool:
        """A simulator that cannot be sent to them, or loaded there, stays here."""
        if self.pool is None and self.busy > _PATIENCE:
            self.pool = self.enter_context(local_processes(self.cores))
            try:
                self.warming = [submit(self.pool, _warm_up, self.job) for _ in range(self.cores)]
            except FvacError:
                return False
        return any(future.done() and not future.exception() for future in self.warming)


def _warm_up(job: Job) -> None:
    """Load the simulator and the compiled driver, and take no step."""
    engine = job.new_engine(0)
    engine.reserve(1)
    run_nested(engine, 1, Rules(plain_guide(), job.measure, False, 0, 0), 0, job.check)


def _remotely(executor: Any, function: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
    futures = [submit(executor, function, task) for task in tasks]
    try:
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()
