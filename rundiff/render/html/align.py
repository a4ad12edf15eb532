"""Which line of one log stands beside which of the other.

Parallel jobs print in any order, so a line that only moved is no difference. That makes this a matching of
lines, in linear time, where a diff would search for a common order.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from itertools import starmap, zip_longest
from typing import NamedTuple

from rundiff.normalize import normalize_line
from rundiff.render.html.lines import Line

_Key = tuple[str, ...]


class Row(NamedTuple):
    baseline: Line | None
    candidate: Line | None
    same: bool = False


def align(baseline: Sequence[Line], candidate: Sequence[Line]) -> Iterator[Row]:
    """Every line of both sides once, in the candidate's order, beside its counterpart if it has one."""
    old, new = ([normalize_line(line.text) for line in side] for side in (baseline, candidate))
    partners: dict[int, int] = {}
    # Neighbours tell apart the copies of a common line.
    for before, after in ((1, 1), (1, 0), (0, 1), (0, 0)):
        _match(partners, _with_neighbours(old, before, after), _with_neighbours(new, before, after))
    _match(partners, _subjects(old, set(partners.values())), _subjects(new, partners))

    gone = _unmatched_runs(baseline, set(partners.values()))
    added = _unmatched_runs(candidate, partners)
    for rank, index in enumerate([*sorted(partners), None]):
        yield from starmap(Row, zip_longest(gone.get(rank, ()), added.get(rank, ())))
        if index is not None:
            yield Row(baseline[partners[index]], candidate[index], old[partners[index]] == new[index])


def _match(partners: dict[int, int], baseline: dict[int, _Key], candidate: dict[int, _Key]) -> None:
    """Add the free lines with equal keys to `partners`, which maps the candidate's indices to the baseline's."""
    taken = set(partners.values())
    free: defaultdict[_Key, deque[int]] = defaultdict(deque)
    for index, key in baseline.items():
        if index not in taken:
            free[key].append(index)
    for index, key in candidate.items():
        if index not in partners and free.get(key):
            partners[index] = free[key].popleft()


def _with_neighbours(lines: list[str], before: int, after: int) -> dict[int, _Key]:
    padded = [""] * before + lines + [""] * after
    return {index: tuple(padded[index : index + before + 1 + after]) for index in range(len(lines))}


def _subjects(lines: list[str], matched: Collection[int]) -> dict[int, _Key]:
    """The first two words of free lines, as in "test parse::empty" or "Compiling libc", where no other has them."""
    holders = defaultdict(list)
    for index, line in enumerate(lines):
        if index not in matched:
            holders[tuple(line.split()[:2])].append(index)
    return {indices[0]: words for words, indices in holders.items() if len(indices) == 1 and "|" not in words}


def _unmatched_runs(lines: Sequence[Line], matched: Collection[int]) -> dict[int, list[Line]]:
    """The lines with no counterpart, by how many matched lines come before them."""
    runs = defaultdict(list)
    rank = 0
    for index, line in enumerate(lines):
        if index in matched:
            rank += 1
        else:
            runs[rank].append(line)
    return runs
