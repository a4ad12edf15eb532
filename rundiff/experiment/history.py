"""Flaky tests, learned from what earlier runs showed. The caller stores the sightings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec import Struct

from rundiff.judge.context import KnownFlaky
from rundiff.report import Report, Side
from rundiff.run import RunSummary

# "beta" is another compiler every few days, so a pass and a failure on it may be a true regression.
_EXACT_TOOLCHAIN = re.compile(r"\d+\.\d+\.\d+|\d{4}-\d\d-\d\d|\b[0-9a-f]{7,40}\b")
# Julia's "1.14.0-DEV" and Rust's "1.97.0-nightly" name months of commits.
_MOVING_TOOLCHAIN = re.compile(r"\D*\d+\.\d+\.\d+-(?:DEV|nightly|beta|dev)")
_COMMIT = re.compile(r"[0-9a-f]{7,64}")


class Sighting(Struct, frozen=True, kw_only=True, gc=False):
    """How one test of a package ended in one run."""

    toolchain: str
    source: str
    suite: str | None
    test: str
    fingerprint: str | None  # None for a pass
    comparison: str  # where it was seen


def footing(report: Report, side: Side, metadata: Mapping[str, object]) -> tuple[str, str] | None:
    """The toolchain and source of one side, or None if either is too vague for its runs to count as history."""
    run = report.baseline if side == "baseline" else report.candidate
    source = _stated_commit(report, side, metadata) or _published_version(run)
    toolchain = run.toolchain or ""
    exact = _EXACT_TOOLCHAIN.search(toolchain) and not _MOVING_TOOLCHAIN.fullmatch(toolchain)
    return (toolchain, source) if source and exact else None


def known_flaky(sightings: Iterable[Sighting]) -> tuple[KnownFlaky, ...]:
    """The tests of one package that have both passed and failed on one footing, with the failures seen there."""
    passes, failures = {}, []
    for sighting in sightings:
        if sighting.fingerprint is None:
            passes[_trial(sighting)] = sighting
        else:
            failures.append(sighting)
    flips = defaultdict(list)
    for failure in failures:
        if _trial(failure) in passes:
            flips[failure.suite, failure.test].append(failure)
    return tuple(
        KnownFlaky(
            suite=suite,
            test=test,
            fingerprints=frozenset(failure.fingerprint for failure in seen if failure.fingerprint),
            citation=_cite(passes[_trial(seen[-1])], seen[-1]),
        )
        for (suite, test), seen in flips.items()
    )


def _trial(sighting: Sighting) -> tuple[str | None, ...]:
    return sighting.toolchain, sighting.source, sighting.suite, sighting.test


def _cite(passed: Sighting, failed: Sighting) -> str:
    if passed.comparison == failed.comparison:
        return f"comparison {failed.comparison}, on {failed.toolchain}"
    return f"comparisons {passed.comparison} and {failed.comparison}, on {failed.toolchain}"


def _stated_commit(report: Report, side: Side, metadata: Mapping[str, object]) -> str | None:
    commit = metadata.get(f"{side}_commit")
    toolchains = {report.baseline.toolchain, report.candidate.toolchain}
    # With one toolchain on both sides it is the source that changed, and a bare `commit` is the candidate's.
    if not commit and (side == "candidate" or len(toolchains - {None}) == 2):
        commit = metadata.get("commit")
    return commit.lower() if isinstance(commit, str) and _COMMIT.fullmatch(commit.lower()) else None


def _published_version(run: RunSummary) -> str | None:
    """In a checkout the version stays while the source changes, so only a registry's counts."""
    if run.format not in ("crater", "pkgeval") or not run.package or not run.version:
        return None
    is_repository = "/" in run.package
    return run.version if not is_repository or _COMMIT.fullmatch(run.version) else None
