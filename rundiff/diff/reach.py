"""How far a run got. That it lacks a failure means something only if it got far enough to show it."""

from collections import Counter
from functools import cached_property

from rundiff.normalize import normalize_file, normalize_test
from rundiff.run import Cause, Diagnostic, Failure, Level, Outcome, Phase, Run, Status, TestResult

# A missing crate or module. Compilers differ in which of these they print for it, and in how far they go on.
UNRESOLVED = ("E0432", "E0433", "E0463", "E0583")


def suite_of(failure: Failure) -> str | None:
    return failure.test.suite if failure.test else failure.suite


class Reach:
    """What `run` shows about the failures and diagnostics of `other`."""

    def __init__(self, run: Run, other: Run) -> None:
        self.run = run
        self._other = other

    def cleared(self, failure: Failure) -> bool:
        """Whether the run got through the place of `failure` without failing there."""
        run = self.run
        if failure.phase is Phase.BUILD:
            if self._built_as_much() and (run.outcome is not Outcome.UNKNOWN or run.suites):
                return True
            return bool(failure.diagnostic and failure.line and self.compiled(failure.diagnostic))
        if failure.site and self._passes_by_ignoring() and "Unexpected Pass" not in failure.message:
            return False
        if failure.test and failure.cause is not Cause.ICE and (status := self.status(failure.test)):
            return status is Status.PASSED
        if failure.test and failure.cause is Cause.TEST_FAILURE:
            return self._passed_unnamed(failure.test)
        suite = suite_of(failure)
        if suite in self._suites and suite is not None:
            return self._suites[suite] and self._ran_as_many(suite)
        ran_tests = bool(run.suites) or not self._other.suites or run.complete
        return run.outcome is Outcome.PASSED and ran_tests and self._ran_as_many(None)

    def covered(self, failure: Failure) -> bool:
        """Whether the run would have shown `failure`, had it been there. It may lack the test altogether."""
        if self.cleared(failure):
            return True
        if failure.phase is Phase.BUILD:
            return False
        return self.got_through(suite_of(failure))

    def compiled(self, diagnostic: Diagnostic) -> bool:
        """Whether the compiler got as far as the check that prints `diagnostic`."""
        if self._built_as_much():
            return True
        if self.run.truncated or not diagnostic.file:
            return False
        file = normalize_file(diagnostic.file)
        checks = self._checks.get(_target(diagnostic), set())
        return (
            (file, diagnostic.line) in self._places or diagnostic.code in checks or _target(diagnostic) in self._shared
        )

    def status(self, test: TestResult) -> Status | None:
        name = normalize_test(test.name)
        if name != test.name and self._lost_doctests[test.suite, name]:
            return None  # the doctests of one item share a name, and this may be the one that went
        if test.suite in self._suites and test.suite is not None:
            return self._statuses.get((test.suite, test.name)) or self._statuses.get((test.suite, name))
        # The two logs name their suites differently, as with and without -v.
        return self._statuses.get((None, name)) if self._other_names or test.suite is None else None

    def got_through(self, suite: str | None) -> bool:
        """Whether it ran that suite to its end, or passed without having it."""
        return self._suites.get(suite, self.run.outcome is Outcome.PASSED)

    def _built_as_much(self) -> bool:
        """Whether it finished the build in which the other failed: that of the tests, or a lint step after them."""
        run, other = self.run, self._other
        if other.built:
            return run.built
        if run.built:
            return run.builds >= other.builds or (bool(run.suites) and not other.suites)
        return run.builds > other.builds

    def _ran_as_many(self, suite: str | None) -> bool:
        """A run that a filter narrowed may have left out the test in which the other one died."""
        ours, theirs = (
            sum(each.size or 0 for each in run.suites if suite is None or each.name == suite)
            for run in (self.run, self._other)
        )
        return ours >= theirs

    def _passes_by_ignoring(self) -> bool:
        """A test set passes too when its failing check is only marked as broken."""
        ours, theirs = self.run.tests, self._other.tests
        return ours.ignored > theirs.ignored and ours.passed <= theirs.passed

    def _passed_unnamed(self, test: TestResult) -> bool:
        """Terse output and Julia's tables count passes without naming them."""
        named = self._named_passes
        more_passed = self.run.tests.passed > self._other.tests.passed
        ended = self.run.outcome is Outcome.PASSED or self._suites.get(test.suite, False)
        parent_passed = self._statuses.get((test.suite, test.suite or "")) is Status.PASSED
        return parent_passed or (ended and named < self.run.tests.passed and more_passed)

    @cached_property
    def _lost_doctests(self) -> Counter[tuple[str | None, str]]:
        ours, theirs = (
            Counter((r.suite, normalize_test(r.name)) for r in run.results) for run in (self.run, self._other)
        )
        return theirs - ours

    @cached_property
    def _named_passes(self) -> int:
        return sum(result.status is Status.PASSED for result in self.run.results)

    @cached_property
    def _suites(self) -> dict[str | None, bool]:
        return {suite.name: suite.finished for suite in self.run.suites}

    @cached_property
    def _other_names(self) -> bool:
        return self._suites.keys().isdisjoint(suite.name for suite in self._other.suites)

    @cached_property
    def _statuses(self) -> dict[tuple[str | None, str], Status]:
        """Where several tests answer to one name, the worst of their results."""
        statuses: dict[tuple[str | None, str], Status] = {}
        for status in (Status.IGNORED, Status.PASSED, Status.FAILED):
            for result in self.run.results:
                if result.status is status:
                    name = normalize_test(result.name)
                    statuses[result.suite, result.name] = statuses[result.suite, name] = statuses[None, name] = status
        return statuses

    @cached_property
    def _places(self) -> set[tuple[str | None, int | None]]:
        return {(normalize_file(diagnostic.file), diagnostic.line) for diagnostic in self.run.diagnostics}

    @cached_property
    def _checks(self) -> dict[str, set[str | None]]:
        checks: dict[str, set[str | None]] = {}
        for diagnostic in self.run.diagnostics:
            if diagnostic.file:
                checks.setdefault(_target(diagnostic), set()).add(diagnostic.code or diagnostic.message)
        return checks

    @cached_property
    def _shared(self) -> set[str]:
        """Targets whose errors the other run has too: they did not stop the compiler there, so not here either."""
        theirs = {_kind(diagnostic) for diagnostic in self._other.diagnostics if diagnostic.level is Level.ERROR}
        errors = [d for d in self.run.diagnostics if d.level is Level.ERROR and d.file]
        return {_target(d) for d in errors} - {
            _target(d) for d in errors if _kind(d) not in theirs or d.code in UNRESOLVED
        }


def _target(diagnostic: Diagnostic) -> str:
    """What is compiled in one go: a package's `src`, or one file of its tests or examples."""
    file = normalize_file(diagnostic.file) or ""
    folder, src, _ = file.partition("src/")
    return folder + src


def _kind(diagnostic: Diagnostic) -> tuple[str | None, str]:
    return normalize_file(diagnostic.file), diagnostic.code or diagnostic.message
