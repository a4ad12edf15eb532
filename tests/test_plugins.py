"""A new envelope or tool is one new file."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import rundiff

GUIDE = Path(__file__).parents[1] / "docs" / "extending.md"

TAP = """
import re

from rundiff.log import Lines
from rundiff.parsers._ending import stopped_by_runner
from rundiff.run import Cause, Failure, Outcome, Passage, Phase, Role, Run, Status, TestResult

ORDER = 50


def claims(log):
    return b"\\nTAP version" in log.text


def parse(log):
    lines, results, failures = Lines(log.text), [], []
    for match in re.finditer(rb"\\n(not )?ok (\\w+) ?(.*)", log.text):
        line, words = lines.at(match.start()), match[3].decode()
        results.append(TestResult(name=match[2].decode(), status=Status.FAILED if match[1] else Status.PASSED, log_line=line))
        if match[1]:
            passages = (Passage(Role.MESSAGE, line, words),)
            failures.append(Failure(cause=Cause.TEST_FAILURE, phase=Phase.TEST, message=words, log_line=line, quote=words, passages=passages, test=results[-1]))
    failures += filter(None, [stopped_by_runner(log, Phase.TEST)])
    outcome = Outcome.TEST_FAILED if failures else Outcome.PASSED
    return Run(format="tap", outcome=outcome, ending="ended", last_line=1, built=True, results=tuple(results), failures=tuple(failures))
"""

PROGRAM = """
import rundiff
for ending in ("ok sums", "not ok sums off by one", "not ok sums No space left on device", "Acme CI: out of time"):
    print(rundiff.compare("TAP version 14\\nok sums", "Acme CI 2.0\\nTAP version 14\\n" + ending).cause)
"""


def test_the_guides_envelope_and_a_new_tool_need_no_other_change(tmp_path):
    package = shutil.copytree(Path(rundiff.__file__).parent, tmp_path / "rundiff")
    (package / "read" / "envelopes" / "acme.py").write_text(re.search(r"(?s)```python\n(.*?)```", GUIDE.read_text())[1])
    (package / "parsers" / "tap.py").write_text(TAP)

    causes = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, text=True)

    assert causes.split() == ["None", "test_failure", "disk_full", "timeout"]
