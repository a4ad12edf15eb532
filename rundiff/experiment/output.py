"""What `rundiff batch` writes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from rundiff.experiment import markdown, text
from rundiff.experiment.entry import Entry
from rundiff.experiment.marks import Marks
from rundiff.experiment.pool import Judged
from rundiff.experiment.spool import Spool
from rundiff.experiment.summary import Summary, retry_list, summarize
from rundiff.report import Report, Verdict


def collect(name: str, judged: Iterable[Judged], marks: Marks, json: BinaryIO | None = None) -> Summary:
    """Sum up an experiment. With `json`, write each comparison there as it comes, and the summary after them."""
    overrides = {override.name: override for override in marks.overrides}
    with Spool[bytes]() as reports:

        def entries() -> Iterator[Entry]:
            for index, item in enumerate(judged):
                override = overrides.get(item.entry.name)
                entry = override.applied_to(item.entry) if override else item.entry
                if json:  # opened only now, so that input that cannot be read at all leaves no half of a document
                    json.write((b",\n" if index else b'{"comparisons":[\n') + _comparison(entry, item.report))
                if entry.standing == Verdict.GENUINE_REGRESSION:
                    reports.add(entry.name, item.report)
                yield entry

        def report_of(name: str) -> Report | None:
            report: Report | None = msgspec.json.decode(next(reports.read(name)), type=Report | None)
            return report

        summary = summarize(name, entries(), report_of, marks.marks)
    if json:
        json.write(b"\n],\n" + msgspec.json.encode(summary).removeprefix(b"{") + b"\n")
        json.flush()
    return summary


def render(summary: Summary, format: str) -> str:
    if format == "html":
        from rundiff.render.html import render_experiment

        return render_experiment(summary)
    return markdown.render(summary) if format == "markdown" else text.render(summary)


def write_folder(summary: Summary, folder: Path) -> None:
    """The summary, the retry list, and a draft bug report for each new root cause."""
    (folder / "summary.md").write_text(markdown.render(summary), encoding="utf-8")
    (folder / "retry-list.txt").write_text(retry_list(summary), encoding="utf-8")
    drafts = folder / "drafts"
    drafts.mkdir(exist_ok=True)
    for group in summary.new_groups:
        (drafts / f"{group.id}.md").write_text(markdown.draft(summary, group), encoding="utf-8")


def _comparison(entry: Entry, report: bytes) -> bytes:
    beside = {"error": entry.error, "runner": entry.runner, "override": entry.override}
    return msgspec.json.encode({"name": entry.name, **beside, "report": msgspec.Raw(report)})
