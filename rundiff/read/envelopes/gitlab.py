"""GitLab CI's runner."""

from rundiff.log import Event, Log
from rundiff.read.envelopes._markers import find_notices, find_steps, with_markers

ORDER = 30

_NOTICES = {
    Event.TIMEOUT: rb"ERROR: Job failed: execution took longer than",
    Event.CANCELLED: rb"ERROR: Job failed: canceled",
    Event.OOM: rb"ERROR: Job failed[^\n]{0,300}OOMKilled",
    Event.BROKEN: rb"ERROR: Job failed \(system failure\)",
    Event.FAILED: rb"ERROR: Job failed",
    Event.TRUNCATED: rb"Job's log exceeded limit of",
    Event.SUCCEEDED: rb"Job succeeded",
}
_CLOSINGS = (b"\nERROR: Job failed", b"\nJob succeeded", b"\nJob's log exceeded")


def peel(log: Log, job: str | None) -> Log:
    tail = log.text[-4096:]
    if b"Running with gitlab-runner" not in log.text[:4096] and not any(closing in tail for closing in _CLOSINGS):
        return log
    return with_markers(log, find_notices(log.text, _NOTICES), find_steps(log.text, rb"\$ ([^\n]*)"))
