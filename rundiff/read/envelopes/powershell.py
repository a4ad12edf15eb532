"""What Windows PowerShell's `>` does to a program's stderr: an error record, and lines broken at the console's edge."""

import re

from msgspec.structs import replace

from rundiff.log import Log

ORDER = 25

_RECORD_END = b"NativeCommandError"
# "At line:1 char:53", in the user's language, down to the record's last line.
_RECORD = (
    rb"\n[^\n]{0,300}:\d+ \w+: ?\d+ ?\n\+ (?:[^\n]*+\n){1,8}? *\+ FullyQualifiedErrorId : Native\w+(?:\n ?(?=\n))?"
)
_PROGRAM = rb"\n[\w.-]{1,40} : (?=(?:[^\n]*+\n){1,6}?\x00)"
_EMPTY_LINE = b"\nSystem.Management.Automation.RemoteException"
_NEW_MESSAGE = rb"(?!note|help)[A-Za-z]|\s*$| +[A-Z][a-z]+ "
_NARROWEST = 79


def peel(log: Log, job: str | None) -> Log:
    if _RECORD_END not in log.text:
        return log
    # NUL, which no log holds by now, marks the lines to drop.
    text = re.sub(_RECORD, lambda record: b"\n\x00" * record[0].count(b"\n"), log.text)
    text = re.sub(_PROGRAM, b"\n", text).replace(_EMPTY_LINE, b"\n")
    return replace(log, text=b"\n".join(_unwrapped(text.split(b"\n"))))


def _unwrapped(lines: list[bytes]) -> list[bytes]:
    """Join broken lines. The lines so lost come back empty before the next message, which keeps its number."""
    starts_message = re.compile(_NEW_MESSAGE).match
    joined: list[list[bytes]] = []
    owed, previous = 0, b""
    for line in lines:
        if line == b"\x00":
            owed += 1
        elif _was_broken(previous, line, first=len(joined) <= 2):
            joined[-1].append(line)
            owed += 1
        else:
            if owed and starts_message(line):
                joined += [[]] * owed
                owed = 0
            joined.append([line])
        previous = line
    return [b"".join(pieces) for pieces in joined]


def _was_broken(line: bytes, following: bytes, first: bool) -> bool:
    """PowerShell breaks after a space, when the next word does not fit."""
    word = following.partition(b" ")[0]
    fits = len(line) + len(word) < _NARROWEST and not first  # the first line lost the program's name
    return line.endswith(b" ") and not line.endswith(b" ... ") and bool(word) and not fits
