"""A log with its envelope peeled off: what reading hands to parsing."""

from enum import StrEnum

from msgspec import Struct

from rundiff.run import MAX_QUOTE, Step


class Event(StrEnum):
    """What a runner says of the run."""

    TIMEOUT = "timeout"
    OOM = "oom"
    DISK_FULL = "disk_full"
    BROKEN = "broken"  # the sandbox or the machine failed
    CANCELLED = "cancelled"  # with no reason given
    TRUNCATED = "truncated"  # the log ends here, though the run may have gone on
    FAILED = "failed"  # a step's exit status was not 0
    EXITED = "exited"  # the last step ended, and its exit status is not shown
    UNPREPARED = "unprepared"  # the package could not be fetched or set up
    SUCCEEDED = "succeeded"  # the whole job passed


class Notice(Struct, frozen=True):
    event: Event
    log_line: int
    text: str


class Log(Struct, frozen=True, kw_only=True):
    """The tools' output, each line where it was in the submitted log.

    `text` is valid UTF-8 with no NUL or escape code, and has a newline before its first line and after its last.
    So a pattern that starts with a newline, which `re` finds far faster than `^`, sees every line. It is bytes
    because one emoji makes a `str` four times as large.
    """

    text: bytes
    format: str | None = None  # set by an envelope that names the format
    package: str | None = None
    version: str | None = None
    toolchain: str | None = None
    job: str | None = None  # the one that was picked from several
    steps: tuple[Step, ...] = ()
    notices: tuple[Notice, ...] = ()
    complete: bool | None = None  # whether the runner saw its last step end; None if it does not say
    builds_only: bool = False  # the runner never meant to run tests


class Lines:
    """Line numbers of offsets in a `Log.text`. The cost is the distance from the offset asked for last."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._offset = 0
        self._line = 0

    def at(self, offset: int) -> int:
        """The line that holds `offset`. A newline belongs to the line that it opens."""
        offset += 1
        if offset >= self._offset:
            self._line += self._text.count(b"\n", self._offset, offset)
        else:
            self._line -= self._text.count(b"\n", offset, self._offset)
        self._offset = offset
        return self._line


def line_at(text: bytes, offset: int) -> str:
    """The line that holds `offset`, fit to quote."""
    start = text.rfind(b"\n", 0, offset + 1) + 1
    return text[start : start + 4 * MAX_QUOTE].partition(b"\n")[0].decode(errors="ignore")[:MAX_QUOTE]


def quote(text: bytes, max_lines: int = 200) -> str:
    """A piece of a log, fit to keep: its first lines, each cut to the limit."""
    if len(text) <= MAX_QUOTE:
        return text.decode(errors="ignore")
    lines = text.split(b"\n", max_lines)[:max_lines]
    return "\n".join(line[: 4 * MAX_QUOTE].decode(errors="ignore")[:MAX_QUOTE] for line in lines)
