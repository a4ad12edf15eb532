"""The phrases that every rendering of a summary shares."""

from collections.abc import Callable, Sequence

from rundiff.experiment.summary import Summary
from rundiff.plural import counted
from rundiff.report import Verdict


def spaced(word: str) -> str:
    return word.replace("_", " ")


def listed(names: Sequence[str], limit: int, escape: Callable[[str], str] = str) -> str:
    """The first `limit` names, and how many are left out."""
    shown = ", ".join(map(escape, names[:limit]))
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def headline(summary: Summary) -> str:
    unread = f" {counted(len(summary.unreadable), 'pair')} could not be read." if summary.unreadable else ""
    return _regressions(summary) + unread


def _regressions(summary: Summary) -> str:
    genuine, pairs = summary.verdicts[Verdict.GENUINE_REGRESSION], counted(summary.total, "pair")
    if not genuine:
        return f"No genuine regression in {pairs}."
    text = f"{counted(genuine, 'genuine regression')} in {pairs}, from {counted(len(summary.groups), 'root cause')}"
    return f"{text}, {len(summary.new_groups):,} of them new." if summary.marked_groups else f"{text}."


def loose_ends(summary: Summary) -> str:
    return (
        f"{counted(summary.untested, 'package')} went untested because of noise. "
        f"A rerun would settle {counted(len(summary.retry), 'package')}."
    )


def count_rows(summary: Summary) -> list[tuple[str, int, str]]:
    """Each verdict that occurs, its count, and its causes. The counts add up to the total."""
    rows = [(spaced(verdict), count, _causes(summary, verdict)) for verdict, count in summary.verdicts.items()]
    return [row for row in (*rows, ("unreadable", len(summary.unreadable), "")) if row[1]]


def _causes(summary: Summary, verdict: Verdict) -> str:
    rows = (row for row in summary.causes if row.verdict == verdict)
    return ", ".join(f"{row.count:,} {spaced(row.cause)}" for row in rows if row.cause)
