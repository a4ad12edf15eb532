"""What is new in a pair whose deciding error a triager has marked."""

from collections.abc import Container

from rundiff.report import Finding, Report
from rundiff.run import Cause

# An error leaves names unresolved and types unknown in all of its crate, and wrong types only close by.
_UNRESOLVED = ("E0282", "E0283", "E0284", "E0405", "E0412", "E0422", "E0425", "E0432", "E0433", "E0531", "E0532")
_MISTYPED = ("E0061", "E0277", "E0308", "E0599", "E0609")
_CLOSE_BY = 10  # lines


def first_unmarked(report: Report, marked: Container[str]) -> Finding | None:
    """The first genuine finding that has no mark and does not follow from an earlier one that has."""
    triaged: list[Finding] = []
    for finding in report.findings:
        if finding.root_cause.id in marked:
            triaged.append(finding)
        elif finding.genuine and not any(_follows(finding, earlier) for earlier in triaged):
            return finding
    return None


def _follows(later: Finding, earlier: Finding) -> bool:
    if later.package != earlier.package or not {later.cause, earlier.cause} <= {Cause.COMPILE_ERROR, Cause.DEPENDENCY}:
        return False
    if not (later.line and earlier.line):
        return False
    is_close = later.file == earlier.file and abs(later.line - earlier.line) <= _CLOSE_BY
    return later.title.startswith(_UNRESOLVED) or (is_close and later.title.startswith(_MISTYPED))
