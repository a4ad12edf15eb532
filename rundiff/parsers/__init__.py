"""A `Log` to a `Run`. Each module or package here is a `Parser` for one ecosystem's tools."""

from typing import Protocol, cast

from msgspec.structs import replace

from rundiff.log import Log
from rundiff.plugins import discover
from rundiff.run import Run


class Parser(Protocol):
    ORDER: int  # the lowest is asked first

    def claims(self, log: Log) -> bool:
        """Whether this is its tools' output."""

    def parse(self, log: Log) -> Run: ...


def parse_log(log: Log) -> Run:
    parsers = cast(tuple[Parser, ...], discover("rundiff.parsers"))
    run = next(parser for parser in parsers if parser.claims(log)).parse(log)
    return replace(run, text=log.text, job=log.job)
