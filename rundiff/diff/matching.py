"""Pairs the items of two lists one to one, by the strictest key that they share."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
Key = Callable[[T], Hashable | None]
"""None means that the key says nothing about this item."""

_MOST_ALIGNED = 200  # beyond this, ties are paired in order, which keeps the time linear


class Matching(Generic[T]):
    """Starts with everything unpaired; each `by` pairs some more."""

    def __init__(self, old: Iterable[T], new: Iterable[T], line: Callable[[T], int | None]) -> None:
        self.old = list(old)
        self.new = list(new)
        self.pairs: list[tuple[T, T]] = []
        self._line = line

    def by(self, *keys: Key[T]) -> "Matching[T]":
        for key in keys:
            if self.old and self.new:
                self._pair(key)
        return self

    def _pair(self, key: Key[T]) -> None:
        olds, news = _grouped(self.old, key), _grouped(self.new, key)
        pairs = [pair for value, new in news.items() if value in olds for pair in self._aligned(olds[value], new)]
        self.pairs += pairs
        taken_old, taken_new = {id(old) for old, _ in pairs}, {id(new) for _, new in pairs}
        self.old = [item for item in self.old if id(item) not in taken_old]
        self.new = [item for item in self.new if id(item) not in taken_new]

    def _aligned(self, old: list[T], new: list[T]) -> Iterable[tuple[T, T]]:
        """Among equals, line numbers break the tie."""
        if len(old) == 1 == len(new):
            return [(old[0], new[0])]
        old, new = (sorted(side, key=lambda item: self._line(item) or 0) for side in (old, new))
        if len(old) != len(new) and max(len(old), len(new)) <= _MOST_ALIGNED:
            few, many = sorted((old, new), key=len)
            few_lines, many_lines = ([self._line(item) or 0 for item in side] for side in (few, many))
            many[:] = [many[index] for index in _closest(few_lines, many_lines)]
        return zip(old, new, strict=False)


def _grouped(items: Sequence[T], key: Key[T]) -> dict[Hashable, list[T]]:
    groups = defaultdict(list)
    for item in items:
        if (value := key(item)) is not None:
            groups[value].append(item)
    return groups


def _closest(few: list[int], many: list[int]) -> list[int]:
    """Which of `many` lines `few` became, in order. An edit shifts its neighbours alike, so gaps change least."""
    spare = len(many) - len(few)
    if spare > 8:
        return _nearest(few, many)
    # For each number of lines skipped so far: the cost, the last shift, and the lines chosen.
    paths: list[tuple[int, int, tuple[int, ...]]] = [(0, 0, ())] * (spare + 1)
    for index, line in enumerate(few):
        shifts = [many[index + skipped] - line for skipped in range(spare + 1)]
        paths = [
            min(
                (cost + _cost(shift - last), shift, (*chosen, index + skipped))
                for cost, last, chosen in paths[: skipped + 1]
            )
            for skipped, shift in enumerate(shifts)
        ]
    return list(min(paths)[2])


def _cost(change: int) -> int:
    """Each edit costs much, and one that takes lines away from the side with more items costs more."""
    return (1000 + (change if change > 0 else -2 * change)) if change else 0


def _nearest(few: list[int], many: list[int]) -> list[int]:
    chosen, index = [], 0
    for done, line in enumerate(few):
        last = len(many) - (len(few) - done)
        while index < last and abs(many[index + 1] - line) < abs(many[index] - line):
            index += 1
        chosen.append(index)
        index += 1
    return chosen
