import pytest
from msgspec.structs import replace

from rundiff.engine import parse
from rundiff.experiment.history import Sighting, footing, footings, known_flaky
from rundiff.judge.context import Context
from rundiff.judge.verdict import judge
from rundiff.report import Confidence, Report, Verdict
from rundiff.run import Outcome, RunSummary
from tests.logs import BUILT, FINISHED, PASSING, crater_log, failing


def seen(fingerprint, comparison, **fields):
    facts = {"toolchain": "1.95.0", "source": "0.1.0", "suite": "src/lib.rs", "test": "races", **fields}
    return Sighting(fingerprint=fingerprint, comparison=comparison, **facts)


def report(baseline="1.95.0", candidate="1.96.0", **fields):
    facts = {"format": "crater", "package": "tally", "version": "0.1.0", "outcome": Outcome.PASSED, **fields}
    return Report(
        verdict=Verdict.UNCHANGED,
        cause=None,
        summary="",
        confidence=Confidence.HIGH,
        baseline=RunSummary(toolchain=baseline, **facts),
        candidate=RunSummary(toolchain=candidate, **facts),
    )


def test_a_test_that_passed_and_failed_on_one_footing_is_flaky():
    [flaky] = known_flaky([seen("lost race", "c2"), seen(None, "c1")])

    assert (flaky.suite, flaky.test, flaky.fingerprints) == ("src/lib.rs", "races", {"lost race"})
    assert flaky.citation == "comparisons c1 and c2, on 1.95.0"


@pytest.mark.parametrize("other", [{"toolchain": "1.96.0"}, {"source": "0.2.0"}, {"suite": "b.rs"}, {"test": "sums"}])
def test_a_pass_elsewhere_proves_nothing(other):
    assert known_flaky([seen("lost race", "c1"), seen(None, "c2", **other)]) == ()


def test_a_flaky_tests_failure_on_a_toolchain_where_it_never_passed_is_not_excused():
    [flaky] = known_flaky([seen(None, "c1"), seen("lost race", "c2"), seen("wrong sum", "c3", toolchain="1.96.0")])

    assert flaky.fingerprints == {"lost race"}


@pytest.mark.parametrize(
    "toolchain", ["1.95.0", "beta-2026-04-21", "try#99e3aef0aa", "1.14.0-DEV.1613", "1.7.0-DEV-98b2c418c4"]
)
def test_a_registry_version_on_an_exact_toolchain_is_a_footing(toolchain):
    assert footing(report(candidate=toolchain), "candidate", {}) == (toolchain, "0.1.0")


@pytest.mark.parametrize(
    "toolchain",
    [None, "beta", "stable", "1.97.0-nightly", "1.14.0-DEV", "beta+patch=a=1.2.3", "1.97.0-nightly+rustflags=-Za"],
)
def test_a_toolchain_that_moves_is_no_footing(toolchain):
    assert footing(report(candidate=toolchain), "candidate", {}) is None


@pytest.mark.parametrize("run", [{"format": "cargo"}, {"format": "pkg-test"}, {"package": "ada/tally"}])
def test_the_version_of_a_checkout_is_no_footing(run):
    assert footing(report(**run), "candidate", {"commit": "main"}) is None


def test_a_commit_stands_for_both_sides_when_the_toolchain_is_what_changed():
    assert footing(report(format="cargo"), "baseline", {"commit": "ABC1234"}) == ("1.95.0", "abc1234")


def test_a_pull_requests_commit_is_not_its_baselines():
    pull_request = report("1.95.0", "1.95.0", format="cargo")

    assert footing(pull_request, "candidate", {"commit": "abc1234"}) == ("1.95.0", "abc1234")
    assert footing(pull_request, "baseline", {"commit": "abc1234"}) is None
    assert footing(pull_request, "baseline", {"baseline_commit": "def5678"}) == ("1.95.0", "def5678")


def footings_of(*runs, **metadata):
    verdict = judge(runs[:1], runs, Context(candidate_toolchain="1.96.0"))
    return [found for found, _ in footings(verdict, "candidate", runs, {"commit": "abc1234", **metadata})]


def on_crater(toolchain):
    return crater_log(BUILT, FINISHED, failing("wrong sum"), toolchain=toolchain)


def test_two_runs_of_one_job_share_a_footing():
    passed = footings_of(parse(PASSING), os="linux", run_id=1, attempt=1)

    assert len(passed) == 1
    assert passed == footings_of(parse(failing("lost race")), attempt=2, run_id=2, os="linux")


@pytest.mark.parametrize("key", ["os", "features", "job_id", "matrix"])
def test_metadata_tells_the_jobs_of_a_matrix_apart(key):
    assert footings_of(parse(PASSING), **{key: "a"}) != footings_of(parse(PASSING), **{key: "b"})


@pytest.mark.parametrize(
    "change",
    [
        ("abcdef)", "abcdef.exe)"),
        ("0123456789abcdef", "fedcba9876543210"),
        ("/home/dev/tally", r"D:\a\tally"),
        ("/home/", "/Users/"),
        ("target/", "target/i686-unknown-linux-gnu/"),
        ("`test` profile", "`release` profile"),
    ],
)
def test_the_log_tells_the_jobs_of_a_matrix_apart(change):
    assert footings_of(parse(PASSING)) != footings_of(parse(PASSING.replace(*change)))


def test_the_name_tells_the_jobs_of_a_matrix_apart():
    assert footings_of(replace(parse(PASSING), job="linux")) != footings_of(replace(parse(PASSING), job="windows"))


@pytest.mark.parametrize("flags", [("", "+rustflags=-Za"), ("+rustflags=-Za -Zb", "+rustflags=-Za -Zc")])
def test_a_toolchain_with_other_flags_is_another_whatever_the_caller_states(flags):
    one, other = (footings_of(parse(on_crater(f"1.96.0{each}"))) for each in flags)

    assert one != other


@pytest.mark.parametrize("field", ["toolchain", "package", "version"])
def test_an_attempt_of_something_else_stays_out_of_history(field):
    first = parse(on_crater("1.96.0"))

    assert footings_of(first, replace(first, **{field: "1.2.3"}), first) == footings_of(first) * 2
