"""Runs one shell command to its end or to a limit, and leaves none of its processes behind."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from rundiff.read.envelopes import runner

_GRACE = 15  # seconds; nextest gives its tests, each in a process group of its own, 10 before it kills them
_LINGER = 1  # for output that is still on its way when the shell has exited
_TICK = 0.1
_SECRETS = ("RUNDIFF_TOKEN", "RUNDIFF_WEBHOOK_SECRET")


def capture(command: str, out: BinaryIO, *, seconds: float, max_bytes: int) -> str:
    """Copy the command's stdout and stderr to `out`. Returns the line that says how it ended."""
    with _started(command) as (process, pipe):
        deadline = time.monotonic() + seconds
        for piece in _pieces(pipe):
            out.write(piece[:max_bytes])
            out.flush()
            max_bytes -= len(piece)
            if max_bytes < 0:
                return runner.OVERFLOWED
            if process.poll() is not None:
                deadline = min(deadline, time.monotonic() + _LINGER)
            if time.monotonic() > deadline:
                break
        try:
            status = process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            return f"{runner.TIMED_OUT}{seconds:g} s"
    return f"{runner.EXITED}{status}" if status >= 0 else f"{runner.SIGNALLED}{-status}"


@contextmanager
def _started(command: str) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    with subprocess.Popen(
        command,
        shell=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={name: value for name, value in os.environ.items() if name not in _SECRETS},
        start_new_session=True,
    ) as process:
        assert process.stdout
        try:
            yield process, process.stdout.fileno()
        finally:
            _end_group(process.pid, process.stdout.fileno())


def _end_group(group: int, pipe: int) -> None:
    """Ask, wait until nobody holds the pipe, then kill. What is printed meanwhile would read as a crash."""
    deadline = time.monotonic() + _GRACE
    try:
        if _signal(group, signal.SIGTERM):
            for _ in _pieces(pipe):
                if time.monotonic() > deadline:
                    break
    finally:
        _signal(group, signal.SIGKILL)


def _signal(group: int, number: signal.Signals) -> bool:
    """Whether the group still had a process to signal."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
        return True
    return False


def _pieces(pipe: int) -> Iterator[bytes]:
    """What comes through the pipe until it closes, with an empty piece for each moment of silence."""
    while True:
        if not select.select([pipe], [], [], _TICK)[0]:
            yield b""
        elif piece := os.read(pipe, 1 << 16):
            yield piece
        else:
            return
