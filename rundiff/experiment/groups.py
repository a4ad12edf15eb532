"""Genuine regressions to root causes.

A pair belongs to the group of its error. The one exception is a dependency that does not build: it may fail in
other words in other versions, so all of its pairs follow one of its errors. Pairs move, and groups never merge,
so no chain of shared errors and shared packages can tie unrelated bugs together. Nothing moves into or out of a
marked group, so a mark covers no error that the triager has not seen.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence

from msgspec import Struct, structs

from rundiff.experiment.entry import Entry
from rundiff.experiment.marks import Mark
from rundiff.experiment.unmarked import first_unmarked
from rundiff.report import Finding, Report, RootCause
from rundiff.run import Cause

_OVERRULED = RootCause(id="overruled", title="Ruled genuine by a triager, with no failure in the logs")


class BrokenPackage(Struct, frozen=True, kw_only=True):
    """A package that took others down with it."""

    name: str
    versions: tuple[str, ...]
    members: tuple[str, ...]  # the pairs that test this package itself
    dependents: tuple[str, ...]


class Group(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    count: int
    causes: tuple[Cause, ...]
    members: tuple[str, ...]  # every pair, by name
    broken: tuple[BrokenPackage, ...]  # the members that have or are dependents, largest first
    other_errors: tuple[RootCause, ...]  # how else those packages fail, or under a mark what follows from it
    mark: Mark | None
    example: str
    finding: Finding | None  # the example's, of this error

    @property
    def standalone(self) -> list[str]:
        """The members that `broken` does not list."""
        listed = {name for package in self.broken for name in (*package.members, *package.dependents)}
        return [name for name in self.members if name not in listed]


def group(entries: Sequence[Entry], marks: Iterable[Mark], report_of: Callable[[str], Report | None]) -> list[Group]:
    """The root causes of these regressions, largest first.

    `report_of` is asked for one example of each, and for the pairs that may have a new error behind a marked one.
    """
    marked = {mark.root_cause: mark for mark in marks}
    entries, follow_ons = _past_marks(sorted(entries, key=lambda entry: entry.name), marked, report_of)
    leading = _leading_errors([entry for entry in entries if _error(entry).id not in marked])
    members = defaultdict(list)
    for entry in entries:
        own = _error(entry).id
        members[own if own in marked else leading.get(_unbuildable(entry), own)].append(entry)
    groups = [_describe(id, entries, marked.get(id), follow_ons[id], report_of) for id, entries in members.items()]
    return sorted(groups, key=lambda group: (-group.count, group.id))


def _past_marks(
    entries: list[Entry], marked: Container[str], report_of: Callable[[str], Report | None]
) -> tuple[list[Entry], defaultdict[str, list[RootCause]]]:
    """Each pair by its first unmarked error, if it has one, and the errors that only follow from each marked one."""
    placed, follow_ons = [], defaultdict[str, list[RootCause]](list)
    for entry in entries:
        report = report_of(entry.name) if entry.several_causes and entry.root_cause in marked else None
        if report and (new := first_unmarked(report, marked)):
            placed.append(structs.replace(entry.decided_by(new), cause=new.cause))
            continue
        placed.append(entry)
        if report:
            errors = (finding.root_cause for finding in report.findings if finding.genuine)
            follow_ons[_error(entry).id] += (error for error in errors if error.id not in marked)
    return placed, follow_ons


def _error(entry: Entry) -> RootCause:
    return RootCause(id=entry.root_cause, title=entry.title or "") if entry.root_cause else _OVERRULED


def _unbuildable(entry: Entry) -> str | None:
    """The published package whose fault this is. A compiler panic is the compiler's, wherever it strikes."""
    if entry.cause == Cause.DEPENDENCY:
        return entry.culprit
    if entry.cause == Cause.COMPILE_ERROR and entry.culprit in (None, entry.package):
        return entry.package
    return None


def _leading_errors(entries: Sequence[Entry]) -> dict[str | None, str]:
    """Each broken dependency's commonest error."""
    errors: dict[str, Counter[str]] = {
        entry.culprit: Counter() for entry in entries if entry.cause == Cause.DEPENDENCY and entry.culprit
    }
    for entry in entries:
        if (package := _unbuildable(entry)) and package in errors:
            errors[package][_error(entry).id] += 1
    return {package: min((-count, id) for id, count in counts.items())[-1] for package, counts in errors.items()}


def _describe(
    id: str,
    entries: list[Entry],
    mark: Mark | None,
    follow_ons: list[RootCause],
    report_of: Callable[[str], Report | None],
) -> Group:
    example = min(entries, key=lambda entry: (_error(entry).id != id, entry.in_dependency, entry.size))
    report = report_of(example.name)
    broken = _broken_packages(entries)
    title = _error(example).title
    if broken and len(broken[0].members) + len(broken[0].dependents) == len(entries) and broken[0].name not in title:
        title += f" (in {broken[0].name})"
    errors = {error.id: error for error in (*map(_error, entries), *follow_ons)}
    findings = report.findings if report else ()
    return Group(
        id=id,
        title=title,
        count=len(entries),
        causes=tuple(sorted({entry.cause for entry in entries if entry.cause})),
        members=tuple(entry.name for entry in entries),
        broken=broken,
        other_errors=tuple(error for error in errors.values() if error.id != id),
        mark=mark,
        example=example.name,
        finding=min(findings, key=lambda finding: finding.root_cause.id != example.root_cause, default=None),
    )


def _broken_packages(entries: list[Entry]) -> tuple[BrokenPackage, ...]:
    by_package = defaultdict(list)
    for entry in entries:
        by_package[entry.culprit if entry.in_dependency else entry.package].append(entry)
    packages = [
        BrokenPackage(
            name=name,
            versions=tuple(sorted({entry.culprit_version for entry in hit if entry.culprit_version})),
            members=tuple(entry.name for entry in hit if not entry.in_dependency),
            dependents=tuple(entry.name for entry in hit if entry.in_dependency),
        )
        for name, hit in by_package.items()
        if name and any(entry.in_dependency for entry in hit)
    ]
    return tuple(sorted(packages, key=lambda package: (-len(package.dependents), package.name)))
