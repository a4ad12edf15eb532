"""Chosen lines of a log of any size."""

import io
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from rundiff.log import Log
from rundiff.run import MAX_QUOTE

MEAN_WIDTH = 200
"""Characters that a view may spend for each line of its allowance."""


class Line(NamedTuple):
    number: int
    text: str


def count_lines(log: Log) -> int:
    return log.text.count(b"\n") - 1


def read_lines(log: Log, numbers: Collection[int], allowance: int) -> list[Line]:
    """The lines with these numbers, in order. Long ones are cut, and harder if they overspend `allowance` lines."""
    stream = io.BytesIO(log.text)
    lines = []
    upcoming = 0
    for number in sorted(numbers):
        raw = next(islice(stream, number - upcoming, None), None)
        if raw is None:
            break
        lines.append(Line(number, cut(raw[: 4 * MAX_QUOTE + 4].decode(errors="ignore").rstrip("\n"), MAX_QUOTE)))
        upcoming = number + 1
    budget = allowance * MEAN_WIDTH
    if sum(len(line.text) for line in lines) > budget:
        return [Line(number, cut(text, budget // len(lines))) for number, text in lines]
    return lines


def page_number(item: int, size: int) -> int:
    """The page that holds an item, both counted from 1."""
    return max(item - 1, 0) // size + 1


def page_lines(page: int, size: int) -> range:
    return range((page - 1) * size + 1, page * size + 1)


def cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[:width] + "…"
