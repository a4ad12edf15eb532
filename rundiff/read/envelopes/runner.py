"""The lines that `rundiff run` writes around a command's output.

    [rundiff] command: cargo +beta test
    [rundiff] toolchain: rustc 1.96.0-beta.2 (4b1f0e3a9 2026-04-21)
    ...
    [rundiff] exited with status 101

Only the first two lines and the last are the runner's. The same words in between are the command's output.
"""

import re

from msgspec.structs import replace

from rundiff.log import Event, Log, Notice, line_at

ORDER = 40

COMMAND = "[rundiff] command: "
TOOLCHAIN = "[rundiff] toolchain: "
EXITED = "[rundiff] exited with status "
SIGNALLED = "[rundiff] ended by signal "
TIMED_OUT = "[rundiff] stopped at the time limit of "
OVERFLOWED = "[rundiff] stopped at the log's size limit"
INTERRUPTED = "[rundiff] interrupted"

_VERSION = r"(?:rustc|julia version) (\d[\w.+-]{1,50})"
_HEADER = re.compile(rf"\n{re.escape(COMMAND)}.*(?:\n{re.escape(TOOLCHAIN)}{_VERSION}.*)?".encode())

# The first that fits. A shell exits with 128 plus the signal that ended its command, and a SIGKILL that the
# runner did not send is nearly always the kernel's, for want of memory.
_ENDINGS = {
    rf"{re.escape(EXITED)}0$": Event.SUCCEEDED,
    rf"{re.escape(EXITED)}137$|{re.escape(SIGNALLED)}9$": Event.OOM,
    rf"{re.escape(EXITED)}(129|130|143)$|{re.escape(SIGNALLED)}(1|2|15)$|{re.escape(INTERRUPTED)}": Event.CANCELLED,
    rf"{re.escape(EXITED)}|{re.escape(SIGNALLED)}": Event.FAILED,
    re.escape(TIMED_OUT): Event.TIMEOUT,
    re.escape(OVERFLOWED): Event.TRUNCATED,
}


def peel(log: Log, job: str | None) -> Log:
    header = _HEADER.match(log.text)
    if header is None:
        return log
    closing = line_at(log.text, len(log.text) - 2)
    event = next((event for pattern, event in _ENDINGS.items() if re.match(pattern, closing)), None)
    notices = (Notice(event, log.text.count(b"\n") - 1, closing.removeprefix("[rundiff] ")),) if event else ()
    return replace(
        log,
        # A command line is no output, whatever words it holds. The closing line stays, for evidence to point at.
        text=b"\n" * header[0].count(b"\n") + memoryview(log.text)[header.end() :],
        toolchain=header[1].decode() if header[1] else log.toolchain,
        notices=log.notices + notices,
        complete=event in (Event.SUCCEEDED, Event.FAILED),
    )
