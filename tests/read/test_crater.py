import re

import pytest

import rundiff
from tests.logs import (
    BUILT,
    COMPILING,
    CRATER_PASSING,
    FINISHED,
    broken,
    crater_log,
    diagnostic,
    failing,
    running,
    suite,
)

TIMED_OUT = "[ERROR] error running command: no output for 300 seconds\n"
IN_TESTS = f"{FINISHED}{running()}\nrunning 2 tests\ntest parses ... ok\n"
BROKEN = crater_log(broken(diagnostic("error[E0308]: mismatched types")))


def test_the_header_and_steps_are_read():
    run = rundiff.parse(crater_log(BUILT, FINISHED, FINISHED + suite(["sums"]), toolchain="try#abc+rustflags=-Z foo"))

    assert (run.format, run.package, run.version, run.toolchain) == (
        "crater",
        "tally",
        "0.1.0",
        "try#abc+rustflags=-Z foo",
    )
    assert [step.name for step in run.steps] == [
        "cargo build --frozen",
        "cargo test --no-run --frozen",
        "cargo test --frozen",
    ]


@pytest.mark.parametrize(
    ("crate", "package", "version"),
    [
        ("x-2d-1.0.0-rc.1+v2", "x-2d", "1.0.0-rc.1+v2"),
        ("org/tally", "org/tally", "0.1.0"),
        ("org/tally/ab12", "org/tally", "ab12"),
        ("tally (local)", "tally", None),
    ],
)
def test_every_kind_of_crate_is_named(crate, package, version):
    run = rundiff.parse(CRATER_PASSING.partition("\n")[2].replace("tally-0.1.0", crate))

    assert (run.package, run.version) == (package, version)


@pytest.mark.parametrize(
    ("log", "outcome"),
    [
        (CRATER_PASSING, "passed"),
        (crater_log(BUILT, action="checking"), "passed"),
        (crater_log(BUILT, FINISHED, action="building"), "passed"),
        (crater_log(BUILT, FINISHED), "unknown"),
        (crater_log(BUILT, FINISHED, FINISHED + suite(["sums"]), closed=False), "unknown"),
        (
            crater_log(BUILT, FINISHED, IN_TESTS + "[WARN] too many lines in the log, truncating it", closed=False),
            "unknown",
        ),
        (BROKEN, "build_failed"),
        (crater_log(BUILT, FINISHED, failing("boom")), "test_failed"),
        (crater_log(BUILT, FINISHED, IN_TESTS + TIMED_OUT), "killed"),
        ("crate skipped", "unknown"),
    ],
    ids=range(10),
)
def test_the_result_is_worked_out_from_the_steps(log, outcome):
    assert rundiff.parse(log).outcome == outcome


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        (crater_log(COMPILING + "[ERROR] error running command: command timed out after 900 seconds"), "timeout"),
        (crater_log(COMPILING), "oom"),
        (crater_log(BUILT, FINISHED, IN_TESTS), "oom"),
        (
            crater_log(BUILT, FINISHED, IN_TESTS + "[ERROR] error running command: stream did not contain valid UTF-8"),
            "environment",
        ),
        (crater_log() + "\n\nsandbox container could not be created: no such image\n", "environment"),
        (
            "\n\nthis task or one of its parent failed: failed to clone x\n\nCaused by:\n    Could not resolve host: example.org\n",
            "network",
        ),
    ],
    ids=range(6),
)
def test_what_only_craters_lines_show(candidate, cause):
    report = rundiff.compare(CRATER_PASSING, candidate)

    assert (report.verdict, report.cause, report.untested) == ("spurious_regression", cause, True)


def test_a_test_that_prints_craters_words_is_not_timed_out():
    log = crater_log(BUILT, FINISHED, failing("boom", uncaptured="NOTICE\n")).replace("NOTICE", TIMED_OUT.strip())

    assert rundiff.parse(log).outcome == "test_failed"


def test_of_several_attempts_in_one_log_the_last_counts():
    run = rundiff.parse(BROKEN + CRATER_PASSING)

    assert (run.outcome, run.errors, run.results[0].log_line) == (
        "passed",
        0,
        rundiff.parse(CRATER_PASSING).results[0].log_line + BROKEN.count("\n"),
    )


def aged(log, output, own):
    log = re.sub(r"Command \{ std: (.*), kill_on_drop: false \}", r"\1", log)
    return log.replace("[INFO] [stdout] ", output).replace("[INFO] ", own)


AGES = {
    "2016": lambda log: aged(log, "kablam! ", "boom! "),
    "2017": lambda log: aged(log, "Sep 01 03:42:00.864 INFO blam! ", "Sep 01 03:42:00.864 INFO "),
    "2018": lambda log: aged(log, "Nov 20 03:42:00.864 INFO [stderr] ", "Nov 20 03:42:00.864 INFO "),
    "2019": lambda log: aged(log, "[INFO] [stdout] ", "[INFO] "),
    "2026": lambda log: re.sub(r'.*"docker" "(start|rm)".*\n', "", log).replace('"create"', '"exec"'),
}


@pytest.mark.parametrize("flattened", [False, True])
@pytest.mark.parametrize("age", AGES)
def test_logs_of_every_age_are_read(age, flattened):
    baseline, candidate = (
        " ".join(log.split()) if flattened else log for log in map(AGES[age], (CRATER_PASSING, BROKEN))
    )

    report = rundiff.compare(baseline, candidate)

    assert (report.baseline.format, report.baseline.outcome, report.baseline.tests.passed) == ("crater", "passed", 2)
    assert (report.candidate.package, report.cause) == ("tally", "compile_error")
    assert [(d.code, d.file, d.line) for d in report.diagnostics.new] == [("E0308", "src/lib.rs", 7)]
