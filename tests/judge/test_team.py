import pytest

import rundiff
from tests.logs import PASSING, broken, diagnostic, failing

RULES = """
[[noise]]
pattern = 'licen[cs]e server is busy'
cause = "environment"
why = "The licence server has five seats."

[[flaky]]
test = "su*"
package = "tally"
message = 'off by \\d'
"""


@pytest.fixture
def compare(tmp_path):
    def run(candidate, rules=RULES):
        (tmp_path / "rules.toml").write_text(rules)
        return rundiff.compare(PASSING, candidate, rules=tmp_path / "rules.toml")

    return run


def test_a_teams_pattern_counts_only_where_a_built_in_one_would(compare):
    report = compare(failing("License server is busy"))

    assert (report.cause, report.findings[0].evidence[0].why) == ("environment", "The licence server has five seats.")
    assert (
        compare(broken(diagnostic("error[E0308]: mismatched types", source='"license server is busy"'))).cause
        == "compile_error"
    )


def test_a_known_flaky_test_is_dismissed_for_its_package_and_message(compare):
    report = compare(failing("off by 1"))

    assert report.cause == "flaky"
    assert "rules.toml:7" in report.summary
    assert compare(failing("boom")).cause == "test_failure"
    assert compare(failing("off by 1").replace("tally", "ledger")).cause == "test_failure"


@pytest.mark.parametrize(
    ("wrong", "right", "message"),
    [
        ('cause = "weather"', 'cause = "environment"', "line 4: .*a cause is network"),
        (
            "pattern = 'licen[cs'",
            "pattern = 'licen[cs]e server is busy'",
            "line 3: pattern is not a regular expression",
        ),
        ("pattern = 'a*'", "pattern = 'licen[cs]e server is busy'", "line 3: pattern matches every line"),
        ('pakage = "tally"', 'package = "tally"', "line 9: .*unknown field `pakage`"),
        ("test = 3", 'test = "su*"', "line 8: Expected `str`"),
        ("", 'test = "su*"', "line 7: .*missing required field `test`"),
        ("[flaky]", "[[flaky]]", r"line 7: write \[\[flaky\]\]"),
        ("[[flakey]]", "[[flaky]]", "line 7: unknown table 'flakey'"),
        ("test = su*", 'test = "su*"', "line 8"),
    ],
)
def test_a_wrong_file_gets_a_message_with_its_line(compare, wrong, right, message):
    with pytest.raises(rundiff.RulesError, match=f"rules.toml.*{message}"):
        compare(PASSING, RULES.replace(right, wrong))
