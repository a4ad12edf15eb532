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
