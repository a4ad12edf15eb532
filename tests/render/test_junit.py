from xml.etree import ElementTree

import pytest

from rundiff.render.junit import render
from tests.render.reports import BROKEN_TEST, HOSTILE, NO_NETWORK, UNCHANGED, UNTESTED, filled_with, regression


def parsed(report):
    return ElementTree.fromstring(render(report))


@pytest.mark.parametrize(
    ("report", "tests", "failures", "errors", "skipped"),
    [(UNCHANGED, 1, 0, 0, 0), (regression(BROKEN_TEST, NO_NETWORK), 3, 2, 0, 1), (UNTESTED, 2, 0, 1, 1)],
    ids=["unchanged", "genuine", "untested"],
)
def test_a_regression_fails_noise_is_skipped_and_an_untested_candidate_errs(report, tests, failures, errors, skipped):
    root = parsed(report)

    for element in (root, root.find("testsuite")):
        counts = [int(element.get(name)) for name in ("tests", "failures", "errors", "skipped")]
        assert counts == [tests, failures, errors, skipped]


def test_a_failing_test_keeps_its_name_and_explains_itself():
    case = parsed(regression()).find(".//testcase[@name='parse::round_trip']")

    assert case.get("classname") == "src/lib.rs"
    assert case.find("failure").get("type") == "test_failure"
    assert BROKEN_TEST.excerpt in case.find("failure").text
    assert "candidate, attempt 2, line 57" in case.find("failure").text


def test_findings_of_one_test_set_stay_apart():
    names = [case.get("name") for case in parsed(regression(BROKEN_TEST, BROKEN_TEST)).iter("testcase")]

    assert names == ["no regression", "parse::round_trip", "parse::round_trip (2)"]


def test_a_logs_words_stay_text_in_well_formed_xml():
    root = parsed(filled_with(HOSTILE))

    assert root.find(".//img") is None
    assert root.find(".//failure").get("message").startswith("</details><img src=x>")
