import pytest

from rundiff.experiment.pair import Attempt, Pair
from rundiff.experiment.reruns import with_reruns
from tests.experiment.builders import logs


def pair(log, name="a", **fields):
    facts = {"commit": "abc1234", "baseline_toolchain": "1.95.0", "candidate_toolchain": "beta-1", **fields}
    return Pair(name=name, baselines=(Attempt(log),), candidates=(Attempt(log, "build-fail:oom"),), **facts)


def test_a_retried_pair_joins_the_first_on_both_sides():
    untouched, joined = with_reruns([pair(b"1", name="b"), pair(b"1")], [pair(b"2")])

    assert logs(untouched) == ([b"1"], [b"1"])
    assert logs(joined) == ([b"1", b"2"], [b"1", b"2"])
    assert [attempt.result for attempt in joined.candidates] == ["build-fail:oom"] * 2


@pytest.mark.parametrize("change", [{"commit": "def5678"}, {"candidate_toolchain": "beta-2"}, {"name": "a-0.2.0"}])
def test_other_source_or_another_toolchain_is_no_rerun_and_is_judged_alone(change):
    first, other = with_reruns([pair(b"1")], [pair(b"2", **change)])

    assert (logs(first), logs(other)) == (([b"1"], [b"1"]), ([b"2"], [b"2"]))
    assert other.name.endswith(" (retried)")


def test_a_rerun_stands_in_for_a_pair_that_lost_its_logs():
    [only] = with_reruns([Pair(name="a", error="a log is missing")], [pair(b"2")])

    assert logs(only) == ([b"2"], [b"2"])


def test_an_unreadable_rerun_is_reported_and_leaves_the_first_alone():
    first, rerun = with_reruns([pair(b"1")], [Pair(name="a", error="a log is missing")])

    assert (logs(first), rerun.error) == (([b"1"], [b"1"]), "a log is missing")
