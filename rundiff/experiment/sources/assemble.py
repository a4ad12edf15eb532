"""Single logs to pairs."""

import gzip
import io
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Self

from msgspec import Struct, structs

from rundiff.engine import MAX_ATTEMPTS
from rundiff.errors import LogError
from rundiff.experiment.pair import Attempt, Pair, too_large
from rundiff.experiment.sources.layouts import Place
from rundiff.experiment.sources.results import Results
from rundiff.experiment.sources.tar import Member
from rundiff.experiment.spool import Spool
from rundiff.read.decode import MAX_LOG_BYTES, unpacked
from rundiff.report import Side

# Since 2023, Crater builds the baseline in `worker-7-tc1` and the candidate in `worker-7-tc2`.
_BUILD_FOLDER = re.compile(rb"/worker-\d+-tc([12])/")
_HEAD = 4096
_LARGE = 8 * 1024 * 1024


class Found(Struct, frozen=True):
    """A log, or why it cannot be had."""

    place: Place
    log: bytes | Path = b""
    error: str | None = None

    @classmethod
    def read(cls, place: Place, file: bytes | Path | Member, max_bytes: int) -> Self:
        if isinstance(file, Path):
            return cls(place, file)
        if (len(file) if isinstance(file, bytes) else file.size) > max_bytes:
            return cls(place, error=f"{place.side or place.toolchain}: {too_large(max_bytes)}")
        return cls(place, file if isinstance(file, bytes) else _packed_if_large(file))


def _packed_if_large(member: Member) -> bytes:
    """A log is copied several times on its way to a worker, so a large one travels as gzip."""
    head = member.read(_LARGE)
    if len(head) == member.size:
        return head
    if not head[:2].isascii() or head.startswith(b"BZh"):  # perhaps compressed already
        return head + member.read()
    with gzip.GzipFile(fileobj=(packed := io.BytesIO()), mode="wb", compresslevel=1, mtime=0) as file:
        file.write(head)
        shutil.copyfileobj(member, file)
    return packed.getvalue()


def assemble(logs: Iterable[Found], results: Results, *, max_bytes: int) -> Iterator[Pair]:
    """A pair whose logs are adjacent comes at once. The others wait on disk until all logs have been seen."""
    sides = _Sides(results)
    uses: Counter[str] = Counter()
    with Spool[Found]() as waiting:

        def finish(name: str, found: list[Found]) -> Pair:
            uses[name] += 1
            return _pair(name if uses[name] == 1 else f"{name} ({uses[name]})", found, results)

        for name, adjacent in groupby(logs, key=lambda found: found.place.name):
            found = _gather(adjacent, max_bytes)
            if name not in waiting and _is_whole(placed := sides.assign(found, adjacent=True)):
                yield finish(name, placed)
            else:
                for log in found:
                    waiting.add(name, log)
        for name in waiting.keys():  # noqa: SIM118 (not a dict)
            yield finish(name, sides.assign(_gather(waiting.take(name), max_bytes), adjacent=False))


class _Sides:
    """Tells the baseline from the candidate where a log is named only by its toolchain."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._learned: str | None = None

    def assign(self, logs: list[Found], *, adjacent: bool) -> list[Found]:
        toolchains = [found.place.toolchain for found in logs]
        if len(logs) != 2 or len(set(toolchains) - {None}) != 2 or logs[0].place.side:
            return logs
        baseline = self._results.baseline or self._baseline_by_content(logs, adjacent) or self._learned
        if baseline not in toolchains:
            return logs
        self._learned = baseline
        return [_on(found, "baseline" if found.place.toolchain == baseline else "candidate") for found in logs]

    def _baseline_by_content(self, logs: list[Found], adjacent: bool) -> str | None:
        first, second = logs
        numbers = [_build_number(found.log) for found in logs]
        if numbers == [b"2", b"1"]:
            return second.place.toolchain
        # Crater's archives have the baseline first. A folder's order means nothing.
        in_craters_order = adjacent and first.place.runner and isinstance(first.log, bytes)
        return first.place.toolchain if numbers == [b"1", b"2"] or in_craters_order else None


def _on(found: Found, side: Side) -> Found:
    return structs.replace(found, place=structs.replace(found.place, side=side))


def _build_number(log: bytes | Path) -> bytes | None:
    try:
        head = next(unpacked(Attempt(log).read(), MAX_LOG_BYTES), b"")
    except LogError:  # the worker reports it
        return None
    match = _BUILD_FOLDER.search(head, 0, _HEAD)
    return match[1] if match else None


def _gather(logs: Iterable[Found], max_bytes: int) -> list[Found]:
    """The logs of one pair, or an error in their place as soon as they are too much to hold."""
    kept: list[Found] = []
    size = 0
    for found in logs:
        kept.append(found)
        size += len(found.log) if isinstance(found.log, bytes) else 0
        if len(kept) > 2 * MAX_ATTEMPTS:
            return [Found(found.place, error=f"there are more than {MAX_ATTEMPTS} logs on a side")]
        if size > 2 * max_bytes:
            return [Found(found.place, error=f"the logs together are larger than {2 * max_bytes:,} bytes")]
    return kept


def _is_whole(logs: list[Found]) -> bool:
    return {found.place.side for found in logs if found.place.attempt == 1} == {"baseline", "candidate"}


def _pair(name: str, logs: list[Found], results: Results) -> Pair:
    place = logs[0].place
    known = results.of(place.name)
    runner = known.comparison or place.runner
    if error := _fault(logs):
        return Pair(name=name, error=error, runner=runner, package=place.package)
    logs = sorted(logs, key=lambda found: found.place.attempt)
    baselines = [found for found in logs if found.place.side == "baseline"]
    candidates = [found for found in logs if found.place.side == "candidate"]
    return Pair(
        name=name,
        baselines=_attempts(baselines, known.baseline),
        candidates=_attempts(candidates, known.candidate),
        runner=runner,
        package=place.package,
        commit=place.commit,
        baseline_toolchain=baselines[0].place.toolchain,
        candidate_toolchain=candidates[0].place.toolchain,
    )


def _attempts(logs: list[Found], result: str | None) -> tuple[Attempt, ...]:
    return (Attempt(logs[0].log, result), *(Attempt(found.log) for found in logs[1:]))


def _fault(logs: list[Found]) -> str | None:
    if error := next((found.error for found in logs if found.error), None):
        return error
    sides = Counter(found.place.side for found in logs)
    if None in sides:
        toolchains = " and ".join(str(found.place.toolchain) for found in logs)
        if len(logs) == 1:
            return f"a log is missing: there is only that of {toolchains}"
        return f"cannot tell which of {toolchains} is the baseline: name its toolchain, or give the runner's results"
    for side in ("baseline", "candidate"):
        if side not in sides:
            return f"{side}: the log is missing"
    if max(sides.values()) > MAX_ATTEMPTS:
        return f"there are more than {MAX_ATTEMPTS} logs on a side"
    if len({(found.place.side, found.place.attempt) for found in logs}) < len(logs):
        return "there are two logs of one attempt"
    return None
