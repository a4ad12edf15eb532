import pytest

from rundiff.experiment.marks import MarksError, Override, load_marks
from rundiff.report import Verdict
from tests.experiment.builders import broken


def test_toml_and_json_say_the_same(tmp_path):
    (tmp_path / "m.toml").write_text('[[marks]]\nroot_cause = "ab"\nkind = "known"\nlink = "https://example.org/1"\n')
    (tmp_path / "m.json").write_text(
        '{"marks": [{"root_cause": "ab", "kind": "known", "link": "https://example.org/1", "created_at": "2026"}]}'
    )

    assert load_marks(tmp_path / "m.toml") == load_marks(tmp_path / "m.json")
    assert load_marks(tmp_path / "m.toml").marks[0].link == "https://example.org/1"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b'[[marks]]\nroot_cause = "ab"\nkind = "known"', "needs the link"),
        (b'[[marks]]\nroot_cause = "ab"\nkind = "known"\nlink = "javascript:alert(1)"', "http or https"),
        (b'[[marks]]\nroot_cause = "ab"\nkind = "boring"', r"marks\[0\].kind"),
        (b'[[mark]]\nroot_cause = "ab"', "unknown field `mark`"),
        (b'[[overrides]]\nname = "a"\nverdict = "fine"', r"overrides\[0\].verdict"),
        (b"\n\nmarks = ]", "line 3"),
        (b"\xff", "marks.toml"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, complaint):
    (tmp_path / "marks.toml").write_bytes(text)

    with pytest.raises(MarksError, match=complaint):
        load_marks(tmp_path / "marks.toml")


def test_an_override_tied_to_a_root_cause_lapses_when_the_pair_fails_in_another_way():
    override = Override(name="a", verdict=Verdict.SPURIOUS_REGRESSION, root_cause="x")

    assert override.applied_to(broken("a", "x")).standing == Verdict.SPURIOUS_REGRESSION
    assert override.applied_to(broken("a", "y")).standing == Verdict.GENUINE_REGRESSION
