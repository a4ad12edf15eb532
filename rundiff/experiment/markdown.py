"""A summary and its draft bug reports as Markdown."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from rundiff.experiment.groups import BrokenPackage, Group
from rundiff.experiment.marks import Mark
from rundiff.experiment.summary import Summary
from rundiff.experiment.wording import count_rows, headline, listed, loose_ends, spaced
from rundiff.plural import counted
from rundiff.render.markup import block, code, inline
from rundiff.report import Finding

_SUMMARY_NAMES = 10
_DRAFT_NAMES = 100
_SUMMARY_LINES = 15
_DRAFT_LINES = 60
_DETAILED_GROUPS = 100
_UNREADABLE = 50


def render(summary: Summary) -> str:
    """What is new, largest cause first."""
    new = summary.new_groups
    return _joined(
        f"# {inline(summary.name)}",
        f"**{headline(summary)}** {_toolchains(summary)}".rstrip(),
        _table(("Verdict", "Pairs", "Causes"), [(name, f"{n:,}", causes) for name, n, causes in count_rows(summary)]),
        loose_ends(summary),
        _section("New root causes", _joined(*map(_group, new[:_DETAILED_GROUPS]))),
        _section("Smaller new root causes", _table(("Root cause", "Pairs", "Example", "Id"), _rest(new))),
        _section("Already triaged", _table(("Root cause", "Pairs", "Mark", "Id"), _marked(summary))),
        _section("Where rundiff disagrees with the runner", _disagreements(summary)),
        _section("Overruled", _overruled(summary)),
        _section("Unreadable", _unreadable(summary)),
    )


def draft(summary: Summary, group: Group) -> str:
    """A bug report for one root cause. Its first line is the title."""
    finding = group.finding
    subject = f"{summary.candidate_toolchain} regression" if summary.candidate_toolchain else "Regression"
    return _joined(
        f"# {inline(f'{subject}: {group.title}')}",
        f"This affects {counted(group.count, 'package')} in {code(summary.name)}. {_toolchains(summary)}".rstrip(),
        _section("Example", _joined(f"From {code(group.example)}:", _excerpt(finding, _DRAFT_LINES), _tags(finding))),
        _section("How to reproduce", _steps(summary, group)),
        _section("Affected packages", _members(group, _DRAFT_NAMES)),
    )


def _joined(*blocks: str) -> str:
    text = "\n\n".join(part.strip("\n") for part in blocks if part)
    return text and f"{text}\n"


def _section(title: str, body: str) -> str:
    return body and f"## {title}\n\n{body}"


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table whose second column holds counts."""
    rule = ["--:" if column == 1 else "---" for column in range(len(head))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows)) if rows else ""


def _toolchains(summary: Summary) -> str:
    sides = (("baseline", summary.baseline_toolchain), ("candidate", summary.candidate_toolchain))
    return " ".join(f"The {side} is {code(toolchain)}." for side, toolchain in sides if toolchain)


def _group(group: Group) -> str:
    return _joined(
        f"### {inline(group.title)}",
        f"{counted(group.count, 'pair')}, id {code(group.id)}. The smallest example is {code(group.example)}.",
        _excerpt(group.finding, _SUMMARY_LINES),
        _tags(group.finding),
        _members(group, _SUMMARY_NAMES) if group.count > 1 or group.broken else "",
    )


def _excerpt(finding: Finding | None, limit: int) -> str:
    if finding is None:
        return ""
    lines = (finding.excerpt or finding.title).strip("\n").split("\n")
    return block("\n".join([*lines[:limit], "..."] if len(lines) > limit else lines))


def _tags(finding: Finding | None) -> str:
    return f"Tags: {', '.join(map(code, finding.tags))}." if finding and finding.tags else ""


def _members(group: Group, limit: int) -> str:
    items = [line for package in group.broken[:limit] for line in _broken_package(package, limit)]
    if len(group.broken) > limit:
        items.append(f"- and {counted(len(group.broken) - limit, 'more broken package')}")
    if standalone := group.standalone:
        items.append(f"- {listed(standalone, limit, code)}")
    if group.other_errors:
        items.append(f"- Some fail instead with {listed([error.title for error in group.other_errors], 5, code)}")
    return "\n".join(items)


def _broken_package(package: BrokenPackage, limit: int) -> Iterator[str]:
    yield f"- {code(package.name)} {listed(package.versions, limit, inline)}".rstrip()
    if package.members:
        yield f"  - itself: {listed(package.members, limit, code)}"
    yield f"  - {counted(len(package.dependents), 'dependent')}: {listed(package.dependents, limit, code)}"


def _steps(summary: Summary, group: Group) -> str:
    toolchain = code(summary.candidate_toolchain) if summary.candidate_toolchain else "the candidate's toolchain"
    command = group.finding.reproduce if group.finding else None
    if not command:
        return f"Build and test {code(group.example)} with {toolchain}."
    return _joined(f"In the source of {code(group.example)}, with {toolchain}:", block(command))


def _rest(groups: list[Group]) -> list[tuple[str, ...]]:
    return [(inline(g.title), f"{g.count:,}", code(g.example), code(g.id)) for g in groups[_DETAILED_GROUPS:]]


def _marked(summary: Summary) -> list[tuple[str, ...]]:
    return [(_titles(g), f"{g.count:,}", _mark(g.mark), code(g.id)) for g in summary.groups if g.mark]


def _titles(group: Group) -> str:
    others = listed([error.title for error in group.other_errors], 5, inline)
    return f"{inline(group.title)}; also {others}" if others else inline(group.title)


def _mark(mark: Mark) -> str:
    kind = f"[{mark.kind}]({quote(mark.link, safe=':/?#@&=+%,;~')})" if mark.link else mark.kind
    return f"{kind}: {inline(mark.note)}" if mark.note else kind


def _disagreements(summary: Summary) -> str:
    rows = [
        (spaced(row.verdict), f"{len(row.members):,}", code(row.runner), listed(row.members, _SUMMARY_NAMES, code))
        for row in summary.disagreements
    ]
    return _table(("rundiff says", "Pairs", "The runner says", "Names"), rows)


def _overruled(summary: Summary) -> str:
    return "\n".join(
        f"- {code(row.name)}: {spaced(row.override)}, not {spaced(row.verdict or 'unreadable')}"
        for row in summary.overruled
    )


def _unreadable(summary: Summary) -> str:
    items = [f"- {code(pair.name)}: {inline(pair.error)}" for pair in summary.unreadable[:_UNREADABLE]]
    if len(summary.unreadable) > _UNREADABLE:
        items.append(f"- and {len(summary.unreadable) - _UNREADABLE:,} more")
    return "\n".join(items)
