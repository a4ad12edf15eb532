"""The little that an experiment needs to know of each judged pair."""

from typing import Self

from msgspec import Struct, structs

from rundiff.report import Finding, Report, Verdict
from rundiff.run import Cause

# Crater's words for a run that its own machinery spoiled.
_RUNNER_FAULTS = ("prepare-fail", "error", "unknown")


class Entry(Struct, frozen=True, kw_only=True, gc=False):
    """Flat, so that it fits the columns of a table."""

    name: str
    verdict: Verdict | None = None  # None for a pair that could not be read
    error: str | None = None  # why not
    override: Verdict | None = None  # a triager's
    runner: str | None = None  # the runner's own comparison
    cause: Cause | None = None
    untested: bool = False
    retry: bool = False  # a rerun would settle it
    package: str | None = None  # the one under test
    baseline_toolchain: str | None = None
    candidate_toolchain: str | None = None
    size: int = 0  # of the candidate's log, to pick the smallest example
    several_causes: bool = False  # so a mark on the deciding one may not cover the pair
    # From the deciding finding.
    root_cause: str | None = None
    title: str | None = None
    culprit: str | None = None  # the package that broke
    culprit_version: str | None = None
    in_dependency: bool = False

    @classmethod
    def from_report(cls, name: str, report: Report, *, size: int = 0, runner: str | None = None) -> Self:
        entry = cls(
            name=name,
            verdict=report.verdict,
            runner=runner,
            cause=report.cause,
            untested=report.untested,
            retry=_rerun_would_settle(report, runner),
            package=report.candidate.package or report.baseline.package,
            baseline_toolchain=report.baseline.toolchain,
            candidate_toolchain=report.candidate.toolchain,
            size=size,
            several_causes=len({finding.root_cause.id for finding in report.findings if finding.genuine}) > 1,
        )
        return entry.decided_by(report.findings[0]) if report.findings else entry

    def decided_by(self, finding: Finding) -> Self:
        return structs.replace(
            self,
            root_cause=finding.root_cause.id,
            title=finding.root_cause.title,
            culprit=finding.package,
            culprit_version=finding.version,
            in_dependency=finding.in_dependency,
        )

    @property
    def standing(self) -> Verdict | None:
        """The verdict that counts."""
        return self.override or self.verdict


def _rerun_would_settle(report: Report, runner: str | None) -> bool:
    if report.verdict is Verdict.INCONCLUSIVE:  # a skipped or broken crate would only be so again
        return report.rerun_advised or runner in _RUNNER_FAULTS
    return report.rerun_advised or report.untested
