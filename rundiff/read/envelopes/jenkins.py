"""A Jenkins pipeline's console."""

from rundiff.log import Event, Log
from rundiff.read.envelopes._markers import find_notices, find_steps, with_markers

ORDER = 30

_NOTICES = {
    Event.TIMEOUT: rb"Cancelling nested steps due to timeout|Timeout has been exceeded|Build timed out",
    Event.BROKEN: rb"Agent was removed|Timeout waiting for agent to come back|\S{1,200} was marked offline",
    Event.CANCELLED: rb"Aborted by |Finished: ABORTED",
    Event.FAILED: rb"ERROR: script returned exit code|Finished: FAILURE",
    Event.SUCCEEDED: rb"Finished: SUCCESS",
}
_SIGNS = (b"\n[Pipeline] ", b"\nFinished: ", b"\nERROR: script returned", b"\nTimeout has been exceeded")


def peel(log: Log, job: str | None) -> Log:
    ends = log.text[:2048] + log.text[-2048:]
    if not any(sign in ends for sign in _SIGNS):
        return log
    return with_markers(log, find_notices(log.text, _NOTICES), find_steps(log.text, rb"\+ ([^\n]*)"))
