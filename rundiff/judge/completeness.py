"""Whether an attempt ran to its end. A log often shows that it did not only beside another."""

from msgspec.structs import replace

from rundiff.diff.reach import suite_of
from rundiff.judge.attempts import Attempt
from rundiff.run import Cause, Outcome, Phase, Run


def unless_cut(run: Run, others: list[Run]) -> Run:
    """Plain output has no closing line, and Crater's no exit status, so a run that stops early can look whole."""
    if run.outcome is Outcome.PASSED:
        ending = next(filter(None, (_stops_before(run, other) for other in others)), None)
        return replace(run, outcome=Outcome.UNKNOWN, ending=ending) if ending else run
    if run.outcome is Outcome.TEST_FAILED and not run.complete and any(_went_on(other, run) for other in others):
        return replace(run, truncated=True)
    return run


def _stops_before(run: Run, other: Run) -> str | None:
    if other.tests.passed and run.suites and not run.tests.passed + run.tests.ignored:
        return "ran no tests"
    finished = {suite.name for suite in other.suites if suite.finished}
    if unfinished := [suite.name for suite in run.suites if not suite.finished and suite.name in finished]:
        return f"ends the suite {unfinished[0]} with no summary"
    if run.complete:
        return None
    if missing := _further_suite(other, run):
        return f"ends before the suite {missing}" if run.suites else "ends before its tests"
    # As when the other failed in a lint step that follows its tests.
    has_later_build = not run.suites or (bool(other.suites) and not other.built)
    return "ends before its last build" if has_later_build and other.builds > run.builds else None


def _further_suite(other: Run, run: Run) -> str | None:
    """The suite with which `other` goes on, where `run` has all that come before it and no more."""
    ours, theirs = (list(dict.fromkeys(suite.name for suite in each.suites)) for each in (run, other))
    return theirs[len(ours)] if len(theirs) > len(ours) and theirs[: len(ours)] == ours else None


def _went_on(other: Run, run: Run) -> bool:
    """Whether `other` went past a failing suite at which `run` ends, as under `--no-fail-fast`."""
    last = run.suites[-1].name if run.suites else None
    return bool(last and _further_suite(other, run)) and any(suite_of(failure) == last for failure in other.failures)


def lacks_result(attempt: Attempt, others: list[Attempt]) -> bool:
    """A candidate that is cut after a failure has a result only if the baseline was cut too."""
    run = attempt.run
    if run.outcome is Outcome.UNKNOWN or (run.outcome is Outcome.KILLED and not run.failures):
        return True
    is_cut = run.truncated and not any(failure.cause in (Cause.OOM, Cause.TIMEOUT) for failure in run.failures)
    return is_cut and attempt.side == "candidate" and not all(other.run.truncated for other in others)


def kept_from_finishing(attempt: Attempt, baseline: Attempt, dismissed: bool) -> bool:
    """Whether it has no result, or noise or chance stopped its build, a test, or the suites that follow."""
    run = attempt.run
    if run.outcome is Outcome.UNKNOWN:
        return True
    noisy = [failure for failure in run.failures if attempt.noise(failure)]
    stopped = run.outcome is Outcome.KILLED or not all(suite.finished for suite in run.suites)
    if any(stopped or failure.phase is Phase.BUILD or failure.cause is not Cause.TEST_FAILURE for failure in noisy):
        return True
    return dismissed and bool(run.failures) and (stopped or len(run.suites) < len(baseline.run.suites))
