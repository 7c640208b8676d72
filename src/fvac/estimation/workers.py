"""Where a round's repetitions run. Their results do not depend on it."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from time import perf_counter
from typing import Protocol, TypeVar

from fvac.errors import FvacError
from fvac.estimation.ensemble.excursions import Rules, run_excursions
from fvac.estimation.job import Job
from fvac.estimation.nodes import plain_nodes
from fvac.runs.executors import core_count, local_processes, submit

_PATIENCE = 1.0  # the seconds of Python simulation after which processes are worth starting


class _Order(Protocol):
    @property
    def job(self) -> Job: ...


Order = TypeVar("Order", bound=_Order)
Report = TypeVar("Report")


class Workers(ExitStack):
    """A `map` over the user's executor, or else over this machine's cores.

    Steps that seldom need Python run in threads. Others run here until processes are ready.
    """

    def __init__(self, count: int | None, executor: Executor | None) -> None:
        super().__init__()
        self.cores = core_count(count)
        self.executor = executor
        self.threads: Executor | None = None
        self.processes: Executor | None = None
        self.warming: list[Future[None]] = []
        self.cancelled = threading.Event()
        self.seconds_here: list[float] = []  # of each call

    def __call__(
        self, function: Callable[[Order], Report], orders: Sequence[Order]
    ) -> list[Report]:
        job = orders[0].job
        job.cancelled = self.cancelled
        if self.executor is not None:
            return _remotely(self.executor, function, orders)
        if self.cores == 1 or len(orders) == 1:
            return self._here(function, orders)
        if job.threads_help:
            self.threads = self.threads or self.enter_context(ThreadPoolExecutor(self.cores))
            return list(self.threads.map(function, orders))
        reports: list[Report] = []
        for done, order in enumerate(orders):
            if processes := self._ready_processes(job):
                return reports + _remotely(processes, function, orders[done:])
            reports += self._here(function, [order])
        return reports

    def __exit__(self, *details: object) -> bool | None:
        """After an error or Ctrl-C, the threads still at work are told to stop."""
        self.cancelled.set()
        return super().__exit__(*details)  # type: ignore[arg-type]

    def _here(self, function: Callable[[Order], Report], orders: Sequence[Order]) -> list[Report]:
        began = perf_counter()
        reports = list(map(function, orders))
        self.seconds_here.append(perf_counter() - began)
        return reports

    def _ready_processes(self, job: Job) -> Executor | None:
        """A simulator that cannot be sent to them, or loaded there, stays here."""
        busy = sum(self.seconds_here[1:])  # the first call may be compiling
        if self.processes is None and busy > _PATIENCE:
            self.processes = self.enter_context(local_processes(self.cores))
            try:
                self.warming = [submit(self.processes, _warm_up, job) for _ in range(self.cores)]
            except FvacError:
                return None
        is_ready = any(future.done() and not future.exception() for future in self.warming)
        return self.processes if is_ready else None


def _warm_up(job: Job) -> None:
    """Load the simulator and the compiled driver, and take no step."""
    rules = Rules(plain_nodes(), numerator=0, denominator=0, soft_limit=0, hard_limit=0)
    run_excursions(job.new_engine(0), 1, rules, 0, job.stop_if_cancelled)


def _remotely(
    executor: Executor, function: Callable[[Order], Report], orders: Sequence[Order]
) -> list[Report]:
    futures = [submit(executor, function, order) for order in orders]
    try:
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()
