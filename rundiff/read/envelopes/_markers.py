"""What envelopes share: finding a runner's notices and steps."""

import re
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from rundiff.log import Event, Lines, Log, Notice, line_at
from rundiff.run import Step

# A shell reports 128 + SIGKILL for a killed command, and timeout(1) reports 124.
_EXIT_STATUS = re.compile(r"(?:code|status) '?(\d+)\W*$")
_EVENT_OF_STATUS = {"137": Event.OOM, "124": Event.TIMEOUT}


def find_notices(text: bytes, wordings: Mapping[Event, bytes]) -> tuple[Notice, ...]:
    """The lines that start with one of the patterns. The first pattern that fits a line gives its event."""
    choices = b"|".join(b"(?P<%s>%s)" % (event.name.encode(), pattern) for event, pattern in wordings.items())
    lines = Lines(text)
    return tuple(
        _notice(Event[match.lastgroup or ""], lines.at(match.start()), line_at(text, match.start()))
        for match in re.finditer(rb"\n(?:%s)" % choices, text)
    )


def _notice(event: Event, log_line: int, text: str) -> Notice:
    if event is Event.FAILED and (status := _EXIT_STATUS.search(text)):
        event = _EVENT_OF_STATUS.get(status[1], event)
    return Notice(event, log_line, text)


def find_steps(text: bytes, opening: bytes) -> tuple[Step, ...]:
    """A step from each line that starts with `opening` to the next. The pattern's group is the name."""
    lines = Lines(text)
    starts = [(match[1][:200], lines.at(match.start())) for match in re.finditer(rb"\n" + opening, text)]
    ends = [*(line - 1 for _, line in starts[1:]), lines.at(len(text) - 2)]
    return tuple(
        Step(name=name.decode(errors="ignore"), first_line=first, last_line=last)
        for (name, first), last in zip(starts, ends, strict=False)
    )


def with_markers(log: Log, notices: Iterable[Notice], steps: tuple[Step, ...] = ()) -> Log:
    return replace(log, notices=(*log.notices, *notices), steps=steps or log.steps)


def blank(text: bytes) -> bytes:
    """As many lines as `text`, all empty, so that later lines keep their numbers."""
    return b"\n" * text.count(b"\n")
