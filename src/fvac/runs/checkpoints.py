"""Carrying out a run so that it can be stopped, or killed, and go on to the same result."""

import _thread
import io
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar
from zlib import crc32

import cloudpickle

from fvac.errors import FvacError
from fvac.files import FORMAT, read_header, to_json, write_file

CHECKPOINT = "checkpoint.bin"
_LEAST_GAP = 1.0  # seconds between checkpoints
_GAP_PER_COST = 50  # so that they take about 2% of the time
_GRACE = 0.6  # seconds that Ctrl-C waits for the iteration to end


class Run(Protocol):
    def publish(self, folder: Path, finished: bool) -> None:
        """Write the files that users read."""


State = TypeVar("State", bound=Run)


def carry_out(
    begin: Callable[[], State],
    advance: Callable[[State], bool],
    folder: Path | None,
    references: Sequence[Any],
) -> State:
    """Call `advance` until it gives False, on the folder's saved run or else on a new one.

    `references` are the user's objects, which a checkpoint names by their place, and leaves out.
    """
    if folder is None:
        run = begin()
        while advance(run):
            pass
        return run
    run = _load(folder, references) or begin()
    due, going = time.perf_counter() + _LEAST_GAP, True
    with _patient_interrupt() as interrupted:
        while going:
            going = advance(run)
            began = time.perf_counter()
            if began >= due or not going or interrupted.is_set():
                _save(folder, run, references)
                run.publish(folder, finished=not going)
                now = time.perf_counter()
                due = now + max(_LEAST_GAP, _GAP_PER_COST * (now - began))
            if going and interrupted.is_set():
                raise KeyboardInterrupt
    return run


@contextmanager
def _patient_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C sets the event. A second one, which follows by itself soon, interrupts at once."""
    interrupted, second = threading.Event(), threading.Timer(_GRACE, _thread.interrupt_main)
    usual = signal.default_int_handler
    if threading.current_thread() is not threading.main_thread() or (
        signal.getsignal(signal.SIGINT) is not usual
    ):
        yield interrupted
        return

    def handle(number: int, frame: Any) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()
        second.start()

    signal.signal(signal.SIGINT, handle)
    try:
        yield interrupted
    finally:
        second.cancel()
        signal.signal(signal.SIGINT, usual)


def _save(folder: Path, run: Run, references: Sequence[Any]) -> None:
    """One line of JSON, then the pickle."""
    places = {id(value): place for place, value in enumerate(references) if value is not None}

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            return places.get(id(value))

    buffer = io.BytesIO()
    try:
        Pickler(buffer).dump(run)
    except (pickle.PicklingError, TypeError) as error:
        raise FvacError(f"A checkpoint needs states that can be pickled: {error}.") from error
    body = buffer.getvalue()
    header = to_json({"format": FORMAT, "code": _code_stamp(), "checksum": crc32(body)})
    write_file(folder / CHECKPOINT, header.encode() + b"\n" + body)


def _load(folder: Path, references: Sequence[Any]) -> Any:
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    line, _, body = path.read_bytes().partition(b"\n")
    header = read_header(line, path)
    if header["checksum"] != crc32(body):
        raise FvacError(
            f"{path} is cut short or damaged. Remove it to repeat the run from its seed."
        )
    if header["code"] != _code_stamp():
        _set_aside(folder, header["code"])
        return None

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return references[place]

    return Unpickler(io.BytesIO(body)).load()


def _set_aside(folder: Path, stamp: str) -> None:
    """Another release cannot go on from a checkpoint. It keeps the files, and starts over."""
    kept = folder / f"earlier-{crc32(stamp.encode()):08x}"
    kept.mkdir(exist_ok=True)
    files = [path for path in folder.iterdir() if path.is_file() and path.name != "run.json"]
    for path in sorted(files, key=lambda path: path.name == CHECKPOINT):
        path.replace(kept / path.name)


@cache
def _code_stamp() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return f"{crc32(b''.join(path.read_bytes() for path in sources)):08x}"
