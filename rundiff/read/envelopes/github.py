"""GitHub Actions and Azure Pipelines, which share their `##[...]` markers."""

import re

from msgspec.structs import replace

from rundiff.log import Event, Log
from rundiff.read.decode import substitute
from rundiff.read.envelopes._markers import blank, find_notices, find_steps, with_markers

ORDER = 30

_MARKER = re.compile(rb"##\[(?<=\n##\[)")
_ERROR = rb"##\[error\]"
_NOTICES = {
    Event.TIMEOUT: _ERROR + rb"The (?:action|task|job)\b.{0,400}?(?:has timed out|the maximum (?:execution )?time)",
    Event.BROKEN: _ERROR
    + rb"(?:The (?:runner|agent) has received a shutdown|We stopped hearing from|.{0,200}lost communication with)",
    Event.DISK_FULL: _ERROR + rb"(?:System\.IO\.IOException: )?No space left on device"
    rb"|##\[warning\]You are running out of disk space[^\n]*+(?=\s*+\Z)",  # the runner's last words
    Event.CANCELLED: _ERROR + rb"The [Oo]peration (?:was|will be) cancell?ed",
    Event.FAILED: _ERROR,
}
_STEP = rb"##\[(?:group\]Run|section\]Starting:) ([^\n]*)"
_ECHOED_SCRIPT = rb"(\n##\[group\]Run [^\n]*+)((?>(?:\n(?!##\[)[^\n]*+){,9999}))(?=\n##\[endgroup\])"
# A problem matcher puts its marker in front of a compiler's line.
_MATCHED_LINE = rb"\n##\[(?:error|warning)\](?=error|warning| *-->|\S+:\d+:\d+: |thread ')"


def peel(log: Log, job: str | None) -> Log:
    if b"#" not in log.text or not _MARKER.search(log.text):
        return log
    text = re.sub(_ECHOED_SCRIPT, lambda echo: echo[1] + blank(echo[2]), log.text)
    text = substitute(re.compile(_MATCHED_LINE), b"\n", text)
    # A log that stops at a step's heading, before any output, was cut there.
    cut = re.search(
        rb"\n##\[group\]Run [^\n]*+(?>(?:\n(?!##\[)[^\n]*+){,9999})(?:\n##\[endgroup\]\s*)?\Z", text[-8192:]
    )
    log = replace(log, text=text, complete=False if cut else True if b"\nPost job cleanup." in text else None)
    return with_markers(log, find_notices(text, _NOTICES), find_steps(text, _STEP))
