import pytest
from markdown_it import MarkdownIt

from rundiff.render.markdown import render
from tests.render.reports import BROKEN_TEST, HOSTILE, UNCHANGED, UNTESTED, filled_with, regression

PARSER = MarkdownIt("commonmark").enable("table")
GITHUB_COMMENT_LIMIT = 65_536


def test_the_verdict_and_its_reason_come_first():
    assert render(regression()).startswith("## Genuine regression: test failure\n\nA test fails.\n")


def test_a_finding_shows_its_excerpt_evidence_and_command():
    markdown = render(regression())

    assert f"```text\n{BROKEN_TEST.excerpt}\n```" in markdown
    assert "`test parse::round_trip ... FAILED` (candidate, attempt 2, line 57)" in markdown
    assert "- Place: `src/parse.rs:41`" in markdown
    assert "- Reproduce: `cargo test --lib parse::round_trip`" in markdown


def test_only_an_untested_candidate_gets_the_warning():
    assert "> [!WARNING]\n> The candidate went untested" in render(UNTESTED)
    assert "WARNING" not in render(UNCHANGED)


def test_a_logs_words_change_no_structure():
    def blocks(text):
        return [token.type for token in PARSER.parse(render(filled_with(text)))]

    html = PARSER.render(render(filled_with(HOSTILE)))

    assert blocks(HOSTILE) == blocks("plain")
    assert "<img" not in html
    assert "<a " not in html
    assert html.count("</details>") == html.count("<details>")


@pytest.mark.parametrize("piece", ["x", "`", "|#1", "|\N{CRAB}"])
def test_a_huge_report_fits_a_comment_and_keeps_the_deciding_finding(piece):
    markdown = render(filled_with(piece * 5000, count=1000))

    assert len(markdown.encode()) < GITHUB_COMMENT_LIMIT
    assert "\n### " in markdown
    assert PARSER.render(markdown).endswith("The JSON report has everything.</em></p>\n")


def test_what_is_left_out_is_counted():
    markdown = render(filled_with("x", count=100))

    assert "And 80 more findings." in markdown
    assert "<summary>New diagnostics (100)</summary>" in markdown
    assert "- and 75 more" in markdown
