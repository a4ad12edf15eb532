"""Buildkite's agent. Its timestamps are escape codes, and are gone by now."""

from rundiff.log import Event, Log
from rundiff.read.envelopes._markers import find_notices, find_steps, with_markers

ORDER = 30

_SIREN = "\N{POLICE CARS REVOLVING LIGHT} Error: The command ".encode()
_CANCELLED = b"# Received cancellation signal"
_NOTICES = {
    Event.CANCELLED: _CANCELLED + b"|" + _SIREN + b"was interrupted",
    Event.FAILED: _SIREN + b"exited with status",
}


def peel(log: Log, job: str | None) -> Log:
    tail = log.text[-16384:]
    if b"\n~~~ " not in log.text[:4096] and _SIREN not in tail and _CANCELLED not in tail:
        return log
    return with_markers(log, find_notices(log.text, _NOTICES), find_steps(log.text, rb"(?:~~~|---|\+\+\+) ([^\n]*)"))
