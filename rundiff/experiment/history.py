"""Flaky tests, learned from what earlier runs showed. The caller stores the sightings."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from rundiff.judge.context import KnownFlaky
from rundiff.report import Report, Side
from rundiff.run import Run, RunSummary

# "beta" is another compiler every few days, so a pass and a failure on it may be a true regression.
_EXACT_TOOLCHAIN = re.compile(r"\d+\.\d+\.\d+|\d{4}-\d\d-\d\d|\b[0-9a-f]{7,40}\b")
# Julia's "1.14.0-DEV" and Rust's "1.97.0-nightly" name months of commits.
_MOVING_TOOLCHAIN = re.compile(r"\D*\d+\.\d+\.\d+-(?:DEV|nightly|beta|dev)")
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
# Keys that change from run to run of one job. Any other may name a job of a matrix, as a job's id or URL does.
_PER_RUN = re.compile(
    r"(?i)(?:baseline_|candidate_)?commit|attempt|retry|timestamp|(?:created|started|finished)_at"
    r"|(?:\w+_)?(?:run|build|pipeline)[_-](?:id|number|attempt|url)"
)
# Each starts with a literal, which `re` finds many times faster than a choice of words.
_PLATFORM = (
    # Cargo's hash in a test binary's name covers the target, the profile and the features.
    re.compile(rb"Running (?:unittests )?(?:\S{1,300} \()?\S{0,300}?deps[/\\]([\w-]{1,200}-[0-9a-f]{16}(?:\.exe)?)"),
    re.compile(rb"-(?=(?:unknown|pc|apple|w64)-)(?<=(\w{4})-)([a-z0-9-]{1,30})"),  # a target, as "6_64-pc-windows"
    re.compile(rb"/(home|Users)/"),
    re.compile(rb":(\\)(?<=\b[A-Z]:\\)"),
    re.compile(rb"Finished `?(\w{1,30})"),
)
_HEAD = 256 * 1024  # of a log, where it shows its platform


class Sighting(Struct, frozen=True, kw_only=True, gc=False):
    """How one test of a package ended in one run."""

    toolchain: str
    source: str
    suite: str | None
    test: str
    fingerprint: str | None  # None for a pass
    comparison: str  # where it was seen


def footing(report: Report, side: Side, metadata: Mapping[str, object]) -> tuple[str, str] | None:
    """The toolchain of one side and its source as this job ran it, or None if either is too vague for history."""
    run = report.baseline if side == "baseline" else report.candidate
    source = _stated_commit(report, side, metadata) or _published_version(run)
    if not source or not run.toolchain or not _is_exact(run.toolchain):
        return None
    return run.toolchain, _within(
        source, {key: value for key, value in metadata.items() if not _PER_RUN.fullmatch(key)}
    )


def footings(
    report: Report, side: Side, attempts: Sequence[Run], metadata: Mapping[str, object]
) -> Iterator[tuple[tuple[str, str], Run]]:
    """The attempts that count as history, each with the side's footing narrowed to the job that its log shows."""
    if not (shared := footing(report, side, metadata)):
        return
    toolchain, source = shared
    first = attempts[0]
    for run in attempts:
        if (run.toolchain, run.package, run.version) == (first.toolchain, first.package, first.version):
            # A stated toolchain may leave out flags that the log has.
            job = {"name": run.job, "toolchain": run.toolchain or toolchain, "platform": _platform(run)}
            yield (toolchain, _within(source, job)), run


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


def _is_exact(toolchain: str) -> bool:
    name = toolchain.partition("+")[0]  # Crater's flags follow
    return bool(_EXACT_TOOLCHAIN.search(name)) and not _MOVING_TOOLCHAIN.fullmatch(name)


def _within(source: str, setting: Mapping[str, object]) -> str:
    if not setting:
        return source
    return f"{source} {hashlib.sha256(json.dumps(setting, sort_keys=True).encode()).hexdigest()[:16]}"


def _platform(run: Run) -> list[str | None]:
    signs = (pattern.search(run.text, 0, _HEAD) for pattern in _PLATFORM)
    return [b"-".join(sign.groups()).decode() if sign else None for sign in signs]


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
