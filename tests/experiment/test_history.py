import pytest

from rundiff.experiment.history import Sighting, footing, known_flaky
from rundiff.report import Confidence, Report, Verdict
from rundiff.run import Outcome, RunSummary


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


@pytest.mark.parametrize("toolchain", [None, "beta", "stable", "1.97.0-nightly", "1.14.0-DEV"])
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
