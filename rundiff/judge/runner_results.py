"""What a runner recorded beside the log. Crater learns of a memory kill from docker, and the log shows nothing."""

from msgspec.structs import replace

from rundiff.log import line_at
from rundiff.run import Cause, Failure, Outcome, Phase, Run

_CAUSES = {
    "oom": Cause.OOM,
    "resource_limit": Cause.OOM,
    "timeout": Cause.TIMEOUT,
    "time_limit": Cause.TIMEOUT,
    "inactivity": Cause.TIMEOUT,
    "docker": Cause.ENVIRONMENT,
}
_PASSES = ("test-pass", "test-skipped", "ok", "test", "load")


def with_result(run: Run, result: str | None) -> Run:
    """`run` with what its log lacks. A failure that the log shows is never taken away."""
    if result is None:
        return run
    status, _, reason = result.partition(":")
    if status in _PASSES and run.outcome is Outcome.UNKNOWN:
        return replace(run, outcome=Outcome.PASSED, built=True, complete=True, ending="passed, as its runner recorded")
    cause = _CAUSES.get(reason)
    if cause is None or any(failure.cause is cause for failure in run.failures):
        return run
    message = f"the runner recorded {result}"
    phase = Phase.TEST if run.built and status != "build-fail" else Phase.BUILD
    last = line_at(run.text, len(run.text) - 2)
    stop = Failure(cause=cause, phase=phase, message=message, log_line=run.last_line, quote=last, package=run.package)
    # A step that only stops short was put down to memory; the record knows better.
    shown = tuple(failure for failure in run.failures if failure.cause is not Cause.OOM or failure.passages)
    return replace(run, outcome=Outcome.KILLED, failures=(*shown, stop), ending=f"was stopped ({result})")
