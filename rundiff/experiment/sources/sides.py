"""Tells the baseline from the candidate where a log is named only by its toolchain."""

import re
from pathlib import Path

from rundiff.engine import compare_logs
from rundiff.errors import LogError
from rundiff.experiment.pair import Attempt
from rundiff.experiment.sources.layouts import Place
from rundiff.experiment.sources.results import Results
from rundiff.read.decode import MAX_LOG_BYTES, unpacked
from rundiff.report import Verdict

Log = tuple[Place, bytes | Path]

# Since 2023, Crater builds the baseline in `worker-7-tc1` and the candidate in `worker-7-tc2`.
_BUILD_FOLDER = re.compile(rb"/worker-\d+-tc([12])/")
_HEAD = 4096
_MAX_TRIAL_BYTES = 8 * 1024 * 1024  # a trial runs in the process that reads the archive
_RUNNER_SAW_WORSE = {"regressed": True, "spurious-regressed": True, "fixed": False, "spurious-fixed": False}
_IS_WORSE = {
    Verdict.GENUINE_REGRESSION: True,
    Verdict.SPURIOUS_REGRESSION: True,
    Verdict.FIXED: False,
    Verdict.SPURIOUS_FIX: False,
}


class Sides:
    """Crater's archives have the baseline first, but one that was packed again may not, so the order is on trial."""

    def __init__(self, results: Results) -> None:
        self._results = results
        # The baseline of each two toolchains.
        self._certain: dict[frozenset[str | None], str | None] = {}
        self._by_order: dict[frozenset[str | None], str | None] = {}  # None once the order has misled

    def on_arrival(self, first: Log, second: Log) -> str | None:
        """The baseline's toolchain, if it is certain already. The logs were adjacent, in this order."""
        (place, log), toolchains = first, _toolchains(first, second)
        if baseline := self._known(first, second):
            return baseline
        if not place.runner or not isinstance(log, bytes):  # a folder's order means nothing
            return None
        is_consistent = self._by_order.setdefault(toolchains, place.toolchain) == place.toolchain
        agrees = is_consistent and _agrees_with_runner(first, second)
        if agrees:
            self._certain[toolchains] = place.toolchain
        elif agrees is False:
            self._by_order[toolchains] = None
        return self._certain.get(toolchains)

    def in_the_end(self, first: Log, second: Log) -> str | None:
        """The baseline's toolchain, now that all logs have been seen."""
        return self._known(first, second) or self._by_order.get(_toolchains(first, second))

    def _known(self, first: Log, second: Log) -> str | None:
        if self._results.baseline:
            return self._results.baseline
        by_number = {_build_number(log): place.toolchain for place, log in (first, second)}
        if by_number.keys() == {b"1", b"2"}:
            self._certain[_toolchains(first, second)] = by_number[b"1"]
        return self._certain.get(_toolchains(first, second))


def _toolchains(*logs: Log) -> frozenset[str | None]:
    return frozenset(place.toolchain for place, _ in logs)


def _agrees_with_runner(baseline: Log, candidate: Log) -> bool | None:
    """Whether the verdict goes the way of the runner's comparison, or None if either goes no way."""
    expected = _RUNNER_SAW_WORSE.get(baseline[0].runner or "")
    if expected is None:
        return None
    try:
        report = compare_logs([Attempt(baseline[1]).read()], [Attempt(candidate[1]).read()], max_bytes=_MAX_TRIAL_BYTES)
    except Exception:  # the worker reports it, and it must not cost the other pairs
        return None
    return _IS_WORSE[report.verdict] == expected if report.verdict in _IS_WORSE else None


def _build_number(log: bytes | Path) -> bytes | None:
    try:
        head = next(unpacked(Attempt(log).read(), MAX_LOG_BYTES), b"")
    except LogError:  # the worker reports it
        return None
    match = _BUILD_FOLDER.search(head, 0, _HEAD)
    return match[1] if match else None
