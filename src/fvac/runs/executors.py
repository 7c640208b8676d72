"""Where independent jobs run: here, in local processes, on Dask, or on the user's executor."""

import pickle
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any, TypeVar

import cloudpickle

from fvac.errors import FvacError, require_count

_T = TypeVar("_T")

_CONNECT_SECONDS = 10  # how long a wrong address keeps the user waiting


def core_count(workers: int | None) -> int:
    """`workers`, or else the number of cores that this process may use."""
    if workers is None:
        from loky import cpu_count

        return cpu_count()
    require_count("workers", workers)
    return workers


@contextmanager
def local_processes(workers: int) -> Iterator[Executor]:
    """Processes that need no `__main__` guard in the user's script, and that Ctrl-C ends."""
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, initializer=_ignore_interrupts)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[Executor | None]:
    """An executor on the Dask scheduler at this address, if there is one."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise FvacError("A scheduler needs Dask: install fvac with its extra `cluster`.") from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FvacError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        yield client.get_executor(pure=False)


def submit(executor: Executor, function: Callable[..., _T], *arguments: object) -> Future[_T]:
    """Submit a job that may hold lambdas and closures, which plain pickle cannot send."""
    try:
        job = cloudpickle.dumps((function, arguments))
    except (pickle.PicklingError, TypeError) as error:
        raise FvacError(
            f"The problem cannot be sent to other processes ({error}). Set workers to 1."
        ) from error
    return executor.submit(_call, job)


def _call(job: bytes) -> Any:
    function, arguments = pickle.loads(job)
    return function(*arguments)
