"""Ctrl-C that lets an iteration end, so that the run can be saved."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_GRACE = 0.6  # seconds that it waits


@contextmanager
def patient_interrupt(*, enabled: bool) -> Iterator[threading.Event]:
    """Ctrl-C sets the event. A second one, which follows by itself soon, interrupts at once.

    A handler of the user's own is left in place.
    """
    interrupted = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not (enabled and in_main_thread and is_usual):
        yield interrupted
        return
    second = threading.Timer(_GRACE, _thread.interrupt_main)

    def handle(number: int, frame: FrameType | None) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()
        second.start()

    signal.signal(signal.SIGINT, handle)
    try:
        yield interrupted
    finally:
        second.cancel()
        signal.signal(signal.SIGINT, signal.default_int_handler)
