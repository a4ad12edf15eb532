import json
import os
import shlex
import signal
import subprocess
import sys
from xml.etree import ElementTree

import psutil
import pytest

from tests import crates
from tests.logs import BUILT, PASSING, running
from tests.servers import eventually

RUNDIFF = [sys.executable, "-m", "rundiff"]
PASSES = shlex.join(["printf", "%s", PASSING])
STARTS = shlex.join(["printf", "%s", f"{BUILT}{running()}\nrunning 2 tests\n"])
JULIA_PASSES = shlex.join(
    ["printf", "%s", "     Testing Tally\n     Testing Running tests...\n     Testing Tally tests passed \n"]
)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rundiff(*arguments):
    return subprocess.run([*RUNDIFF, *arguments], capture_output=True, text=True, timeout=120)


def run(baseline, candidate, *options):
    """The exit status and the report."""
    done = rundiff("run", "--baseline", baseline, "--candidate", candidate, "--format", "json", *options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def kept():
    return sorted(os.listdir("rundiff-logs"))  # noqa: PTH208


def diff_of_kept_logs():
    flags = {"baseline": "--baseline-rerun", "candidate": "--rerun"}
    reruns = [f"{flags[name.split('.')[0]]}=rundiff-logs/{name}" for name in kept() if name.count(".") == 2]
    done = rundiff("diff", "rundiff-logs/baseline.log", "rundiff-logs/candidate.log", *reruns, "--format", "json")
    return done.returncode, json.loads(done.stdout)


def has_ended(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class TestWithTwoRealToolchains:
    @pytest.fixture
    def run_on(self, tmp_path, monkeypatch):
        monkeypatch.setenv("PATH", crates.path_with_toolchains(tmp_path / "bin"))

        def run_on(source, *options):
            crates.crate(tmp_path, source)
            result = run("cargo +stable test", "cargo +beta test", *options)
            assert diff_of_kept_logs() == result
            return result

        return run_on

    def test_a_compile_error_needs_no_rerun(self, run_on):
        status, report = run_on(crates.NO_LONGER_COMPILES)

        assert (status, report["verdict"], report["cause"]) == (1, "genuine_regression", "compile_error")
        assert kept() == ["baseline.log", "candidate.log"]
        assert "1.80" in report["baseline"]["toolchain"]
        assert "1.80" not in report["candidate"]["toolchain"]

    def test_a_broken_test_fails_every_attempt(self, run_on):
        status, report = run_on(crates.NO_LONGER_PASSES, "--attempts", "3")

        assert (status, report["verdict"], report["cause"]) == (1, "genuine_regression", "test_failure")
        assert len(kept()) == 6

    def test_a_flaky_test_is_dismissed_by_a_rerun(self, run_on):
        status, report = run_on(crates.FLAKY)

        assert (status, report["verdict"], report["cause"]) == (0, "spurious_regression", "flaky")
        assert kept() == ["baseline.log", "candidate.2.log", "candidate.log"]

    def test_a_flaky_test_hides_no_break_in_a_later_suite(self, run_on, tmp_path):
        (tmp_path / "tests").mkdir()
        (tmp_path / "tests/pointer.rs").write_text(crates.NO_LONGER_PASSES)

        status, report = run_on(crates.FLAKY, "--attempts", "3")

        assert (status, report["findings"][0]["test"]) == (1, "prints_a_pointer")


def test_two_commands_that_pass_run_once():
    status, report = run(PASSES, PASSES, "--save", "out/report.xml", "--save", "out/report.html")

    assert (status, report["verdict"], kept()) == (0, "unchanged", ["baseline.log", "candidate.log"])
    assert ElementTree.parse("out/report.xml").getroot().get("failures") == "0"


@pytest.mark.parametrize("failing", [f"{PASSES}; exit 1", f"{PASSES}; kill -SEGV $$", "no-such-program", "exit 1"])
def test_a_command_that_fails_is_never_reported_as_passed(failing):
    status, report = run(PASSES, failing)

    assert status in (1, 3)
    assert report["candidate"]["outcome"] != "passed"


def test_nor_is_a_julia_command_that_fails_after_its_tests():
    status, report = run(JULIA_PASSES, f"{JULIA_PASSES}; exit 1")

    assert (status, report["baseline"]["outcome"], report["candidate"]["outcome"]) == (3, "passed", "unknown")


def test_a_command_that_tests_nothing_leaves_the_candidate_untested():
    assert run(PASSES, "true")[0] == 3
    assert run(PASSES, "true", "--allow-untested")[0] == 0


def test_the_time_limit_ends_every_process_of_the_command(tmp_path):
    status, report = run(PASSES, f"{STARTS}; sleep 60 & echo $! > pid; wait", "--timeout", "1", "--attempts", "1")

    assert (status, report["verdict"], report["cause"]) == (3, "spurious_regression", "timeout")
    assert diff_of_kept_logs() == (status, report)
    eventually(lambda: has_ended(tmp_path / "pid"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_command_and_keeps_its_log(number, tmp_path):
    pid = tmp_path / "pid"
    waits = "sleep 60 & echo $! > pid; wait"
    with subprocess.Popen(
        [*RUNDIFF, "run", "--baseline", waits, "--candidate", "true"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it as ignored
    ) as process:
        eventually(lambda: pid.exists() and pid.read_text())
        process.send_signal(number)

    assert process.returncode == 2
    assert (tmp_path / "rundiff-logs/baseline.log").read_text().endswith("[rundiff] interrupted\n")
    eventually(lambda: has_ended(pid))


def test_the_logs_of_an_earlier_run_are_not_taken_for_reruns():
    run(PASSES, "exit 1")
    assert "candidate.2.log" in kept()

    run(PASSES, PASSES)

    assert kept() == ["baseline.log", "candidate.log"]


def test_a_log_that_someone_else_wrote_is_left_alone(tmp_path):
    (tmp_path / "candidate.log").write_text("mine")

    done = rundiff("run", "--baseline", "touch ran", "--candidate", "true", "--logs", ".")

    assert (done.returncode, (tmp_path / "candidate.log").read_text()) == (2, "mine")
    assert "candidate.log was not written by `rundiff run`" in done.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("option", ["--candidate= ", "--attempts=11", "--save=report.pdf", "--server=example.com"])
def test_a_wrong_call_runs_nothing(option, tmp_path):
    done = rundiff("run", "--baseline", "touch ran", "--candidate", "true", option)

    assert done.returncode == 2
    assert not (tmp_path / "ran").exists()
