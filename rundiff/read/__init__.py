"""Bytes to a `Log`: decompress, decode, and peel off every envelope that fits."""

from typing import Protocol, cast

from rundiff.log import Log
from rundiff.plugins import discover
from rundiff.read.decode import MAX_LOG_BYTES, decode


class Envelope(Protocol):
    """A module of `rundiff.read.envelopes`."""

    ORDER: int  # outer envelopes have lower numbers

    def peel(self, log: Log, job: str | None) -> Log:
        """`log` without this envelope, with its lines in place; `log` itself if it has no such envelope."""


def read(data: bytes | str, *, job: str | None = None, max_bytes: int = MAX_LOG_BYTES) -> Log:
    """Read a log, or raise `LogError`. `job` picks one job from a log that holds several."""
    log = Log(text=decode(data.encode(errors="replace") if isinstance(data, str) else data, max_bytes))
    for envelope in cast(tuple[Envelope, ...], discover("rundiff.read.envelopes")):
        log = envelope.peel(log, job)
    return log
