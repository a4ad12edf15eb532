"""A whole experiment in one record."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable

from msgspec import Struct, structs

from rundiff.experiment.entry import Entry
from rundiff.experiment.groups import Group, group
from rundiff.experiment.marks import Mark
from rundiff.report import Report, Verdict
from rundiff.run import Cause

# The verdict that each of a runner's comparisons amounts to. Its others, such as "skipped", claim nothing.
_RUNNER_VERDICTS: dict[str | None, Verdict] = {
    "regressed": Verdict.GENUINE_REGRESSION,
    "spurious-regressed": Verdict.SPURIOUS_REGRESSION,
    "fixed": Verdict.FIXED,
    "spurious-fixed": Verdict.SPURIOUS_FIX,
    **dict.fromkeys(("test-pass", "test-skipped", "test-fail", "build-fail", "unchanged"), Verdict.UNCHANGED),
}


class CauseCount(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    cause: Cause | None
    count: int


class Disagreement(Struct, frozen=True, kw_only=True):
    """The pairs that the runner calls one thing and rundiff another."""

    runner: str
    verdict: Verdict
    members: tuple[str, ...]


class Unreadable(Struct, frozen=True, kw_only=True):
    name: str
    error: str


class Overruled(Struct, frozen=True, kw_only=True):
    name: str
    verdict: Verdict | None
    override: Verdict


class Summary(Struct, frozen=True, kw_only=True):
    """`total` is the sum of `verdicts` plus the unreadable pairs, and the groups add up to the genuine regressions."""

    name: str
    baseline_toolchain: str | None  # None if the pairs differ, or none says
    candidate_toolchain: str | None
    total: int
    verdicts: dict[Verdict, int]  # each of the six, with overrides applied
    causes: tuple[CauseCount, ...]  # largest first
    untested: int  # because of noise; inconclusive pairs are not among them
    groups: tuple[Group, ...]  # largest first
    disagreements: tuple[Disagreement, ...]  # regressions that the runner missed first
    overruled: tuple[Overruled, ...]
    unreadable: tuple[Unreadable, ...]
    retry: tuple[str, ...]  # the packages that a rerun would settle

    @property
    def new_groups(self) -> list[Group]:
        return [group for group in self.groups if not group.mark]

    @property
    def marked_groups(self) -> list[Group]:
        return [group for group in self.groups if group.mark]


def summarize(
    name: str, entries: Iterable[Entry], report_of: Callable[[str], Report | None], marks: Iterable[Mark] = ()
) -> Summary:
    """Goes through `entries` once, and keeps only those it must name. `group` says what `report_of` is asked."""
    counts: Counter[tuple[Verdict | None, Cause | None]] = Counter()
    baselines, candidates = set(), set()
    untested = 0
    notable = []
    for entry in entries:
        counts[entry.standing, entry.cause if entry.standing == entry.verdict else None] += 1
        baselines.add(entry.baseline_toolchain)
        candidates.add(entry.candidate_toolchain)
        untested += entry.untested and entry.verdict != Verdict.INCONCLUSIVE and not entry.override
        if _is_notable(entry):
            notable.append(_sharing_strings(entry))
    notable.sort(key=lambda entry: entry.name)
    groups = group([entry for entry in notable if entry.standing == Verdict.GENUINE_REGRESSION], marks, report_of)
    causes = [CauseCount(verdict=verdict, cause=cause, count=n) for (verdict, cause), n in counts.items() if verdict]
    return Summary(
        name=name,
        baseline_toolchain=_only(baselines),
        candidate_toolchain=_only(candidates),
        total=counts.total(),
        verdicts={verdict: sum(row.count for row in causes if row.verdict == verdict) for verdict in Verdict},
        causes=tuple(sorted(causes, key=lambda row: (-row.count, row.verdict, row.cause or ""))),
        untested=untested,
        groups=tuple(groups),
        disagreements=_disagreements(notable),
        overruled=tuple(Overruled(name=e.name, verdict=e.verdict, override=e.override) for e in notable if e.override),
        unreadable=tuple(Unreadable(name=e.name, error=e.error or "") for e in notable if not e.standing),
        retry=_retry(notable, groups),
    )


def retry_list(summary: Summary) -> str:
    """In the format of Crater's `retry-regressed-list.txt`, which a new experiment takes as its list of crates."""
    return "".join(f"{package}\n" for package in summary.retry)


def _is_notable(entry: Entry) -> bool:
    return bool(
        entry.verdict in (None, Verdict.GENUINE_REGRESSION) or entry.override or entry.retry or _disagrees(entry)
    )


def _sharing_strings(entry: Entry) -> Entry:
    """Thousands of entries say the same in these fields, and a copy for each would double the memory."""
    fields = ("runner", "baseline_toolchain", "candidate_toolchain", "root_cause", "title", "culprit_version")
    return structs.replace(entry, **{field: sys.intern(text) for field in fields if (text := getattr(entry, field))})


def _only(toolchains: set[str | None]) -> str | None:
    named = toolchains - {None}
    return named.pop() if len(named) == 1 else None


def _disagrees(entry: Entry) -> bool:
    if entry.runner in _RUNNER_VERDICTS:
        return entry.verdict != _RUNNER_VERDICTS[entry.runner]
    return entry.runner is not None and entry.verdict == Verdict.GENUINE_REGRESSION


def _disagreements(entries: list[Entry]) -> tuple[Disagreement, ...]:
    names: dict[tuple[str, Verdict], list[str]] = {}
    for entry in entries:
        if entry.runner and entry.verdict and _disagrees(entry):
            names.setdefault((entry.runner, entry.verdict), []).append(entry.name)
    rows = [Disagreement(runner=runner, verdict=verdict, members=tuple(m)) for (runner, verdict), m in names.items()]
    return tuple(sorted(rows, key=lambda row: (row.verdict != Verdict.GENUINE_REGRESSION, -len(row.members))))


def _retry(entries: list[Entry], groups: list[Group]) -> tuple[str, ...]:
    triaged = {name for group in groups if group.mark for name in group.members}
    unsettled = (entry for entry in entries if _is_unsettled(entry) and entry.name not in triaged)
    return tuple(sorted({_listed_name(entry.package or entry.name) for entry in unsettled}))


def _is_unsettled(entry: Entry) -> bool:
    lost_its_log = entry.verdict is None and entry.runner not in (None, "skipped", "broken")
    return (entry.retry or lost_its_log) and not entry.override


def _listed_name(package: str) -> str:
    """A crate's name or `org/repo`, with no commit, on one line."""
    return "/".join(" ".join(package.split()).split("/")[:2])
