"""A job's limits of time and memory. They work in the main thread of a worker's own process."""

import faulthandler
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_STDERR = 2


class OutOfTime(BaseException):
    """Not an `Exception`, so that no handler on the way mistakes it for bad input."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def interrupt(*_: object) -> None:
        raise OutOfTime

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@contextmanager
def last_resort(seconds: float) -> Iterator[None]:
    """End the process, with its stacks in the log, if it is stuck where no signal handler can run."""
    faulthandler.dump_traceback_later(seconds, exit=True, file=_STDERR)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def limit_memory(max_bytes: int) -> None:
    """Past this, an allocation raises `MemoryError`. Only Linux enforces such a limit."""
    if sys.platform == "linux":
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes if hard < 0 else min(max_bytes, hard), hard))
