"""Cargo and the tools that it runs."""

from rundiff.log import Log
from rundiff.parsers.rust.assemble import parse

__all__ = ["ORDER", "claims", "parse"]

ORDER = 100


def claims(log: Log) -> bool:
    """Whatever is left: a log with no tool's output in it gives a run with an unknown outcome."""
    return True
