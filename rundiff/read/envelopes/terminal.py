"""Carriage returns: Windows line ends, and progress lines that were redrawn."""

from msgspec.structs import replace

from rundiff.log import Log
from rundiff.read.decode import settle

ORDER = 20  # after the prefixes that a redrawn line would wipe out


def peel(log: Log, job: str | None) -> Log:
    return replace(log, text=settle(log.text))
