"""Two logs side by side, cut down to their differences."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import NamedTuple

from msgspec import Struct

from rundiff.log import Log
from rundiff.normalize import normalize_line
from rundiff.render.html.align import Row, align
from rundiff.render.html.lines import Line, count_lines, cut, page_lines, page_number, read_lines
from rundiff.render.html.noise import is_chatter
from rundiff.report import Evidence, Report

MAX_COMPARED = 20_000
"""Lines of each log that one view compares."""

MAX_ROWS = 1500
MAX_WIDTH = 400
# Rows shown at each end of a run.
SAME_ENDS, DIFFERENT_ENDS = 2, 30

_WORD = re.compile(r"\s+|\S+")


class Cell(NamedTuple):
    number: int
    pieces: list[tuple[str, bool]]  # the line's text, and whether its counterpart lacks that piece


class Hunk(Struct, frozen=True):
    """Rows that are shown, or a count of those left out."""

    rows: tuple[tuple[Cell | None, Cell | None], ...] = ()
    same: bool = False
    left_out: int = 0
    different: int = 0  # of those left out


class SideBySide(Struct, frozen=True, kw_only=True):
    page: int
    compared: range
    total: int  # lines of the longer log
    only_in_baseline: int
    only_in_candidate: int
    hunks: tuple[Hunk, ...]


def side_by_side(report: Report | None, baseline: Log, candidate: Log, page: int | None = None) -> SideBySide:
    """Compare the logs. Of very long ones compare a page, by default the one with the deciding evidence."""
    deciding = _deciding(report)
    page = page or page_number(deciding.line if deciding else 1, MAX_COMPARED)
    compared = page_lines(page, MAX_COMPARED)
    rows = list(align(_compared(baseline, compared), _compared(candidate, compared)))
    different = [row for row in rows if not row.same]
    shown = {*islice(_ends_of_runs(rows), MAX_ROWS), *_around(rows, deciding)}
    return SideBySide(
        page=page,
        compared=compared,
        total=max(count_lines(baseline), count_lines(candidate)),
        only_in_baseline=sum(row.baseline is not None for row in different),
        only_in_candidate=sum(row.candidate is not None for row in different),
        hunks=tuple(_hunks(rows, shown)),
    )


def _deciding(report: Report | None) -> Evidence | None:
    if report is None:
        return None
    evidence = report.findings[0].evidence if report.findings else report.evidence
    return next((each for each in evidence if each.attempt == 1), None)


def _compared(log: Log, numbers: range) -> list[Line]:
    return [line for line in read_lines(log, numbers, len(numbers)) if not is_chatter(line.text)]


def _ends_of_runs(rows: list[Row]) -> Iterator[int]:
    for same, group in groupby(range(len(rows)), key=lambda index: rows[index].same):
        run, ends = list(group), SAME_ENDS if same else DIFFERENT_ENDS
        yield from run if len(run) <= 2 * ends + 1 else run[:ends] + run[-ends:]


def _around(rows: list[Row], evidence: Evidence | None) -> Iterable[int]:
    for index, row in enumerate(rows):
        if evidence and (line := getattr(row, evidence.side)) and line.number == evidence.line:
            return range(index - SAME_ENDS, index + DIFFERENT_ENDS)
    return ()


def _hunks(rows: list[Row], shown: set[int]) -> Iterator[Hunk]:
    for is_shown, group in groupby(range(len(rows)), key=shown.__contains__):
        run = [rows[index] for index in group]
        if is_shown:
            for same, alike in groupby(run, key=lambda row: row.same):
                yield Hunk(tuple(map(_cells, alike)), same)
        else:
            yield Hunk(left_out=len(run), different=sum(not row.same for row in run))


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
