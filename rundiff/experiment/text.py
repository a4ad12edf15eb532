"""A summary for the terminal."""

from collections.abc import Iterator

import click

from rundiff.experiment.groups import Group
from rundiff.experiment.summary import Summary
from rundiff.experiment.wording import count_rows, headline, listed, loose_ends, spaced
from rundiff.plural import counted
from rundiff.render.plain import printable

_NAMES = 4
_PACKAGES = 5
_UNREADABLE = 20
_INDENT = " " * 10


def render(summary: Summary) -> str:
    """With colour codes, which `click.echo` drops where the output is no terminal."""
    blocks = [
        _opening(summary),
        [f"{count:>8,}  {verdict:21}{causes}".rstrip() for verdict, count, causes in count_rows(summary)],
        [loose_ends(summary)],
        _section("New root causes", [line for group in summary.new_groups for line in _group(group)]),
        _section("Already triaged", [line for group in summary.marked_groups for line in _marked(group)]),
        _section("Where rundiff disagrees with the runner", list(_disagreements(summary))),
        _section("Overruled", [f"  {_line(row.name)}: {spaced(row.override)}" for row in summary.overruled]),
        _section("Unreadable", list(_unreadable(summary))),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _line(text: str) -> str:
    return printable(" ".join(text.split()))


def _opening(summary: Summary) -> list[str]:
    lines = [click.style(headline(summary), bold=True, fg="red" if summary.new_groups else "green")]
    if summary.baseline_toolchain and summary.candidate_toolchain:
        lines.append(_line(f"Baseline {summary.baseline_toolchain}, candidate {summary.candidate_toolchain}."))
    return lines


def _section(title: str, lines: list[str]) -> list[str]:
    return [click.style(title, bold=True), *lines] if lines else []


def _group(group: Group) -> Iterator[str]:
    yield f"{group.count:>8,}  {click.style(_line(group.title), fg='red')}"
    yield _INDENT + _line(f"id {group.id}, example {group.example}")
    for package in group.broken[:_PACKAGES]:
        dependents = f"{counted(len(package.dependents), 'dependent')}: {listed(package.dependents, _NAMES)}"
        yield _INDENT + _line(f"{package.name} {listed(package.versions, _NAMES)} breaks {dependents}")
    if len(group.broken) > _PACKAGES:
        yield f"{_INDENT}and {counted(len(group.broken) - _PACKAGES, 'more broken package')}"
    if group.count > 1 and (standalone := group.standalone):
        yield _INDENT + _line(listed(standalone, _NAMES))


def _marked(group: Group) -> Iterator[str]:
    yield f"{group.count:>8,}  {_line(group.title)}"
    if mark := group.mark:
        yield _INDENT + _line(f"id {group.id}, {mark.kind} {mark.link or ''} {mark.note or ''}")
    for error in group.other_errors[:_NAMES]:
        yield _INDENT + _line(f"also: {error.title}")


def _disagreements(summary: Summary) -> Iterator[str]:
    for row in summary.disagreements:
        yield f"{len(row.members):>8,}  {spaced(row.verdict)}, where the runner says {_line(row.runner)}"
        yield _INDENT + _line(listed(row.members, _NAMES))


def _unreadable(summary: Summary) -> Iterator[str]:
    for pair in summary.unreadable[:_UNREADABLE]:
        yield "  " + _line(f"{pair.name}: {pair.error}")
    if len(summary.unreadable) > _UNREADABLE:
        yield f"  and {len(summary.unreadable) - _UNREADABLE:,} more, which --format json lists"
