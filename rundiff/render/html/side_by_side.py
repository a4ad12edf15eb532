"""Two logs side by side, cut down to their differences."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from msgspec import Struct

from rundiff.log import Log
from rundiff.normalize import normalize_line
from rundiff.render.html.align import Row, align
from rundiff.render.html.lines import Line, count_lines, cut, page_holding, read_lines
from rundiff.render.html.noise import is_chatter
from rundiff.report import Report

MAX_COMPARED = 20_000
"""Lines of each log that one view compares."""

MAX_ROWS = 1500
MAX_WIDTH = 400
MAX_HUNK = 60
CONTEXT = 2

_WORD = re.compile(r"\s+|\S+")


class Cell(NamedTuple):
    number: int
    pieces: list[tuple[str, bool]]  # the line's text, and whether its counterpart lacks that piece


class Hunk(Struct, frozen=True):
    kind: Literal["same", "different"]
    rows: tuple[tuple[Cell | None, Cell | None], ...] = ()
    skipped: int = 0  # rows of this kind that follow and are not shown


class SideBySide(Struct, frozen=True, kw_only=True):
    page: range  # the lines compared
    total: int  # lines of the longer log
    only_in_baseline: int
    only_in_candidate: int
    hunks: tuple[Hunk, ...]
    complete: bool  # every hunk is shown


def deciding_line(report: Report) -> int:
    evidence = report.findings[0].evidence if report.findings else report.evidence
    return evidence[0].line if evidence else 1


def side_by_side(baseline: Log, candidate: Log, line: int) -> SideBySide:
    """Compare the logs, or of very long ones the part that holds `line`."""
    page = page_holding(line, MAX_COMPARED)
    rows = list(align(_compared(baseline, page), _compared(candidate, page)))
    different = [row for row in rows if not row.same]
    hunks = list(_hunks(rows))
    shown = _first_rows(hunks)
    return SideBySide(
        page=page,
        total=max(count_lines(baseline), count_lines(candidate)),
        only_in_baseline=sum(row.baseline is not None for row in different),
        only_in_candidate=sum(row.candidate is not None for row in different),
        hunks=shown,
        complete=len(shown) == len(hunks),
    )


def _compared(log: Log, page: range) -> list[Line]:
    return [line for line in read_lines(log, page, len(page)) if not is_chatter(line.text)]


def _hunks(rows: list[Row]) -> Iterator[Hunk]:
    for same, group in groupby(rows, key=lambda row: row.same):
        run = list(group)
        if not same:
            yield Hunk("different", tuple(map(_cells, run[:MAX_HUNK])), max(len(run) - MAX_HUNK, 0))
        elif len(run) <= 2 * CONTEXT + 1:
            yield Hunk("same", tuple(map(_cells, run)))
        else:
            yield Hunk("same", tuple(map(_cells, run[:CONTEXT])), len(run) - 2 * CONTEXT)
            yield Hunk("same", tuple(map(_cells, run[-CONTEXT:])))


def _first_rows(hunks: list[Hunk]) -> tuple[Hunk, ...]:
    rows = 0
    for index, hunk in enumerate(hunks):
        rows += len(hunk.rows)
        if rows > MAX_ROWS:
            return tuple(hunks[:index])
    return tuple(hunks)


def _cells(row: Row) -> tuple[Cell | None, Cell | None]:
    baseline, candidate = (line and Line(line.number, cut(line.text, MAX_WIDTH)) for line in row[:2])
    if row.same or baseline is None or candidate is None:
        return baseline and _plain(baseline), candidate and _plain(candidate)
    return _contrasted(baseline, candidate), _contrasted(candidate, baseline)


def _plain(line: Line) -> Cell:
    return Cell(line.number, [(line.text, False)])


def _contrasted(line: Line, other: Line) -> Cell:
    """Stress the words that `other` lacks, unless that is most of them."""
    theirs = {"", *map(normalize_line, other.text.split())}
    words = [(word, normalize_line(word) not in theirs) for word in _WORD.findall(line.text)]
    if 2 * sum(changed for _, changed in words) >= len(line.text.split()):
        return _plain(line)
    runs = groupby(words, key=lambda word: word[1])
    return Cell(line.number, [("".join(word for word, _ in run), changed) for changed, run in runs])
