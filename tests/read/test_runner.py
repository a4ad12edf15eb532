import pytest

from rundiff.log import Event, Notice
from rundiff.read import read

HEADER = "[rundiff] command: cargo +beta test\n[rundiff] toolchain: rustc 1.96.0-beta.2 (4b1f0e3a9 2026-04-21)\n"


def test_the_header_goes_and_the_other_lines_stay_in_place():
    log = read(f"{HEADER}running 0 tests\n[rundiff] exited with status 0\n")

    assert log.text.split(b"\n") == [b"", b"", b"", b"running 0 tests", b"[rundiff] exited with status 0", b""]
    assert log.toolchain == "1.96.0-beta.2"


@pytest.mark.parametrize(
    ("closing", "event", "complete"),
    [
        ("exited with status 0", Event.SUCCEEDED, True),
        ("exited with status 101", Event.FAILED, True),
        ("ended by signal 11", Event.FAILED, True),
        ("exited with status 137", Event.OOM, False),
        ("ended by signal 9", Event.OOM, False),
        ("exited with status 143", Event.CANCELLED, False),
        ("ended by signal 15", Event.CANCELLED, False),
        ("interrupted", Event.CANCELLED, False),
        ("stopped at the time limit of 60 s", Event.TIMEOUT, False),
        ("stopped at the log's size limit", Event.TRUNCATED, False),
    ],
)
def test_the_last_line_says_how_the_command_ended(closing, event, complete):
    log = read(f"{HEADER}running 0 tests\n[rundiff] {closing}\n")

    assert (log.notices, log.complete) == ((Notice(event, 4, closing),), complete)


@pytest.mark.parametrize("output", ["", "running 1 test\n", "[rundiff] exited with status 0\nrunning 1 test\n"])
def test_a_log_without_its_closing_line_is_incomplete(output):
    log = read(HEADER + output)

    assert (log.notices, log.complete) == ((), False)
    assert log.text == f"\n\n\n{output}".encode()


def test_the_same_words_in_another_log_are_only_output():
    log = read(f"running 1 test\n{HEADER}[rundiff] stopped at the time limit of 60 s\n")

    assert (log.toolchain, log.notices, log.complete) == (None, (), None)
