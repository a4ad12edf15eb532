"""A team's own rules, from a TOML file."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from rundiff.errors import RulesError
from rundiff.judge.rule import FlakyTest, Rule, RuleSet
from rundiff.run import Cause


class _Noise(Struct, forbid_unknown_fields=True):
    pattern: str
    cause: Literal["network", "disk_full", "oom", "timeout", "port_in_use", "environment"]
    name: str = ""
    why: str = "The team's rules call this noise."


class _Flaky(Struct, forbid_unknown_fields=True):
    test: str
    package: str = "*"
    message: str | None = None
    why: str = "The team's rules call this test flaky."


_Entry = TypeVar("_Entry", _Noise, _Flaky)


def load_rules(path: str | os.PathLike[str]) -> RuleSet:
    """Read a rules file, or raise `RulesError` with the line that is wrong."""
    try:
        file = _File(Path(path))
    except (OSError, ValueError, RecursionError) as error:  # tomllib's errors name their line
        raise RulesError(f"{os.fspath(path)}: {error}") from error
    for name in file.data.keys() - {"noise", "flaky"}:
        raise file.error(file.line_of(name), f"unknown table {name!r}; the tables are [[noise]] and [[flaky]]")
    noise = (
        Rule(name=entry.name or source, cause=Cause(entry.cause), pattern=entry.pattern, why=entry.why, source=source)
        for entry, source in file.entries("noise", _Noise, regex="pattern")
    )
    flaky = (
        FlakyTest(test=entry.test, package=entry.package, message=entry.message, why=entry.why, source=source)
        for entry, source in file.entries("flaky", _Flaky, regex="message")
    )
    return RuleSet(noise=tuple(noise), flaky=tuple(flaky))


class _File:
    """tomllib keeps no positions, so lines are found again by their keys."""

    def __init__(self, path: Path) -> None:
        self.path = path
        text = path.read_text(encoding="utf-8-sig")
        self.lines = text.split("\n")
        self.data = tomllib.loads(text)

    def error(self, line: int, problem: str) -> RulesError:
        return RulesError(f"{self.path}, line {line}: {problem}")

    def line_of(self, key: str, start: int = 1) -> int:
        opens = re.compile(rf"\s*\[*\s*[\"']?{re.escape(key)}[\"']?\s*[=\].]").match
        return next((n for n in range(start, len(self.lines) + 1) if opens(self.lines[n - 1])), start)

    def entries(self, table: str, kind: type[_Entry], regex: str) -> Iterator[tuple[_Entry, str]]:
        entries = self.data.get(table, [])
        if not isinstance(entries, list):
            raise self.error(self.line_of(table), f"write [[{table}]], with two brackets, above each entry")
        line = 0
        for data in entries:
            following = self.line_of(table, line + 1)
            line = following if table in self.lines[min(following, len(self.lines)) - 1] else line
            try:
                entry = msgspec.convert(data, kind)
            except msgspec.ValidationError as error:
                key = re.search(r"(?:`\$\.|unknown field `)(\w+)`", str(error))
                raise self.error(self.line_of(key[1], line) if key else line, _explained(error)) from error
            if problem := _regex_problem(getattr(entry, regex)):
                raise self.error(self.line_of(regex, line), f"{regex} {problem}")
            yield entry, f"{self.path.name}:{line}"


def _explained(error: msgspec.ValidationError) -> str:
    causes = "; a cause is network, disk_full, oom, timeout, port_in_use or environment"
    return str(error).replace("`$.", "`") + causes * ("$.cause" in str(error))


def _regex_problem(pattern: str | None) -> str | None:
    try:
        return "matches every line" if pattern is not None and re.search(pattern, "") else None
    except (re.error, OverflowError, RecursionError) as error:
        return f"is not a regular expression: {error}"
