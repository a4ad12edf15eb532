"""Single logs to pairs."""

import gzip
import io
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Self

from msgspec import Struct, structs

from rundiff.engine import MAX_ATTEMPTS
from rundiff.experiment.pair import Attempt, Pair
from rundiff.experiment.sources.layouts import Place
from rundiff.experiment.sources.results import Results
from rundiff.experiment.sources.sides import Log, Sides
from rundiff.experiment.sources.tar import Member
from rundiff.experiment.spool import Spool
from rundiff.read.decode import too_large
from rundiff.report import Side

_LARGE = 8 * 1024 * 1024
_STRAY_RERUN = "this rerun lies apart from its pair, which was judged without it: pack with tar --sort=name"


class Found(Struct, frozen=True):
    """A log, or why it cannot be had."""

    place: Place
    log: bytes | Path = b""
    error: str | None = None

    @classmethod
    def read(cls, place: Place, file: bytes | Path | Member, max_bytes: int) -> Self:
        if isinstance(file, Path):
            return cls(place, file)
        if isinstance(file, Member) and file.fault:
            return cls(place, error=f"{place.side or place.toolchain}: {file.fault}")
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
    sides = Sides(results)
    uses: Counter[str] = Counter()
    with Spool[Found]() as waiting:

        def finish(name: str, found: list[Found]) -> Pair:
            uses[name] += 1
            if uses[name] == 1:
                return _pair(name, found, results)
            if all(log.place.attempt > 1 for log in found):
                found = [Found(found[0].place, error=_STRAY_RERUN)]
            return _pair(f"{name} ({uses[name]})", found, results)

        for name, adjacent in groupby(logs, key=lambda found: found.place.name):
            found = _gather(adjacent, max_bytes)
            if name not in waiting and _is_whole(placed := _placed(found, sides.on_arrival)):
                yield finish(name, placed)
            else:
                for log in found:
                    waiting.add(name, log)
        for name in waiting.keys():  # noqa: SIM118 (not a dict)
            yield finish(name, _placed(_gather(waiting.take(name), max_bytes), sides.in_the_end))


def _placed(logs: list[Found], baseline_of: Callable[[Log, Log], str | None]) -> list[Found]:
    """The logs with their sides, if they are named only by their toolchains and `baseline_of` can tell."""
    toolchains = {found.place.toolchain for found in logs} - {None}
    if len(logs) != 2 or len(toolchains) != 2 or logs[0].place.side:
        return logs
    baseline = baseline_of(*((found.place, found.log) for found in logs))
    if baseline not in toolchains:
        return logs
    return [_on(found, "baseline" if found.place.toolchain == baseline else "candidate") for found in logs]


def _on(found: Found, side: Side) -> Found:
    return structs.replace(found, place=structs.replace(found.place, side=side))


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
        return f"cannot tell which of {toolchains} is the baseline: give --baseline-toolchain, or the runner's results"
    for side in ("baseline", "candidate"):
        if side not in sides:
            return f"{side}: the log is missing"
    if max(sides.values()) > MAX_ATTEMPTS:
        return f"there are more than {MAX_ATTEMPTS} logs on a side"
    if len({(found.place.side, found.place.attempt) for found in logs}) < len(logs):
        return "there are two logs of one attempt"
    return None
