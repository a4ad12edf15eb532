import json

from tests.logs import PASSING, failing
from tests.service.harness import BETA_FAILURE, BETA_PASS, STABLE_PASS, crater_failure

NEXT_BETA = "beta-2026-06-02"
SAME_FAILURE = crater_failure("the ledger does not balance", NEXT_BETA)


def test_a_test_that_passed_and_failed_on_one_toolchain_is_known_to_be_flaky(api):
    failed, passed = api.judged(STABLE_PASS, BETA_FAILURE), api.judged(STABLE_PASS, BETA_PASS)

    later = api.judged(STABLE_PASS, SAME_FAILURE)

    assert (failed["cause"], later["verdict"], later["cause"]) == ("test_failure", "spurious_regression", "flaky")
    assert failed["id"] in str(later["report"]["findings"])
    assert passed["id"] in str(later["report"]["findings"])


def test_history_never_dismisses_a_new_message_or_another_projects_failure(api):
    api.judged(STABLE_PASS, [BETA_FAILURE, BETA_PASS])

    assert api.judged(STABLE_PASS, crater_failure("the account is gone", NEXT_BETA))["cause"] == "test_failure"
    assert api.judged(STABLE_PASS, SAME_FAILURE, token=api.token("other"))["cause"] == "test_failure"


def test_a_regression_that_is_seen_again_and_again_is_not_flaky(api):
    verdicts = [api.judged(STABLE_PASS, BETA_FAILURE)["verdict"] for _ in range(3)]

    assert verdicts == ["genuine_regression"] * 3


def test_a_pass_in_one_job_of_a_matrix_does_not_excuse_another(api):
    def verdict(candidate, commit):
        stated = {"baseline_toolchain": "1.95.0", "candidate_toolchain": "1.96.0"}
        return api.judged(PASSING, candidate, metadata=json.dumps({"commit": commit}), **stated)["verdict"]

    on_linux = failing("the ledger does not balance")
    on_windows = on_linux.replace("abcdef)", "abcdef.exe)")
    verdict(PASSING, "abcdef1")
    verdict(on_windows, "abcdef1")
    assert verdict(on_windows, "abcdef2") == "genuine_regression"

    verdict(on_linux, "abcdef1")
    assert verdict(on_linux, "abcdef2") == "spurious_regression"


def test_a_rerun_that_passes_on_another_toolchain_teaches_nothing(api):
    api.judged(STABLE_PASS, [BETA_FAILURE, STABLE_PASS])

    assert api.judged(STABLE_PASS, SAME_FAILURE)["verdict"] == "genuine_regression"
