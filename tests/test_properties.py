"""What must hold for every log. The random choices are seeded, so a failure repeats."""

import gzip
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rundiff
from rundiff.render.formats import MEDIA_TYPES, render
from tests.logs import PAIRS

LOGS = [log for pair in PAIRS for log in (pair.baselines[0], pair.candidates[0])]
PLAIN = [
    pair
    for pair in PAIRS
    if not re.search(rb"##\[|\[INFO\] running|gitlab-runner", pair.baselines[0] + pair.candidates[0])
]
CRATER = [pair for pair in PAIRS if pair.label["format"] == "crater"]


def judged(baseline, candidate):
    report = rundiff.compare(baseline, candidate)
    return report.verdict, report.cause, sorted(test.name for test in report.tests.newly_failing)


def each_line(prefix):
    return lambda log: b"".join(prefix + line + b"\n" for line in log.split(b"\n")[:-1])


ENVELOPES = {
    "github": each_line(b"2026-04-22T16:09:37.3317193Z "),
    "gh": each_line(b"test (stable)\tRun tests\t2026-04-22T16:09:37.3317193Z "),
    "gitlab": each_line(b"2026-08-22T10:00:00.123456Z 01O "),
    "jenkins": each_line(b"[2026-07-26T10:00:00.123Z] "),
    "buildkite": each_line(b"\x1b_bk;t=1785060000123\x07"),
    "ts": each_line(b"Dec 25 12:00:01 "),
    "colour": each_line(b"\x1b[0m\x1b[1m"),
    "progress": each_line(b"    Building [==>   ] 3/9: tally\r\x1b[K"),
    "crlf": lambda log: log.replace(b"\n", b"\r\n"),
    "padded": lambda log: re.sub(rb"\r?\n", b"   \n", log),
    "utf-16": lambda log: log.decode().encode("utf-16"),
    "title": lambda log: b"Nightly run, second try\n\n" + log,
    "gzip": gzip.compress,
}


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_an_envelope_on_one_side_changes_no_verdict(envelope):
    for pair in random.Random(envelope).sample(PLAIN, 50):
        baseline, candidate, wrap = pair.baselines[0], pair.candidates[0], ENVELOPES[envelope]
        expected = judged(baseline, candidate)
        assert judged(baseline, wrap(candidate)) == expected == judged(wrap(baseline), candidate), pair


def test_a_crater_log_that_lost_its_newlines_keeps_its_verdict():
    for pair in CRATER:
        baseline, candidate = pair.baselines[0], pair.candidates[0]
        flat_baseline, flat_candidate = (b" ".join(log.split()) for log in (baseline, candidate))
        expected = judged(baseline, candidate)
        assert judged(flat_baseline, flat_candidate) == expected == judged(baseline, flat_candidate), pair


def elsewhere(log, rng):
    """The same run on another machine, at another time."""
    log = log.replace(b"/home/dev", b"/Users/ci/builds").replace(b"/opt/rustwide", b"/srv/agent-7")
    log = re.sub(rb"-[0-9a-f]{16}\b", lambda _: b"-%016x" % rng.getrandbits(64), log)
    log = re.sub(rb"(in |\[ +)\d+\.\d+s", lambda match: match[1] + b"%.2fs" % rng.uniform(0, 9), log)
    log = re.sub(rb"' \(\d+\) panicked", lambda _: b"' (%d) panicked" % rng.randrange(99999), log)
    return re.sub(rb"0x[0-9a-f]{12}\b", lambda _: b"0x%012x" % rng.getrandbits(48), log)


def reordered(log, rng):
    """Tests that end, and packages that start to compile, in another order."""

    def shuffled(match):
        lines = match[0].splitlines(keepends=True)
        return b"".join(rng.sample(lines, len(lines)))

    parallel = rb"test [^\n]* \.\.\. (?:ok|FAILED|ignored)\n| +Compiling [^\n]*\n| +PASS \[[^\n]*\n"
    return re.sub(rb"(?m)^(?:(?:\[INFO\] \[std\w+\] )?(?:%s)){2,}" % parallel, shuffled, log)


@pytest.mark.parametrize("change", [elsewhere, reordered])
def test_what_differs_between_any_two_runs_changes_no_verdict(change):
    rng = random.Random(3)
    for pair in PAIRS:
        baseline, candidate = pair.baselines[0], pair.candidates[0]
        assert judged(change(baseline, rng), candidate) == judged(baseline, candidate), pair
        assert judged(baseline, change(candidate, rng)) == judged(baseline, candidate), pair


def test_a_log_against_itself_shows_nothing_new_and_nothing_fixed():
    for log in LOGS:
        report = rundiff.compare(log, log)
        assert report.verdict in ("unchanged", "inconclusive")
        assert not (report.findings or report.diagnostics.new or report.diagnostics.fixed)
        assert not (
            report.tests.newly_failing or report.tests.newly_passing or report.tests.added or report.tests.removed
        )


def test_swapping_the_sides_swaps_new_and_fixed():
    def names(tests):
        return {(test.suite, test.name) for test in tests}

    for pair in PAIRS:
        forward = rundiff.compare(pair.baselines[0], pair.candidates[0])
        backward = rundiff.compare(pair.candidates[0], pair.baselines[0])
        for one, other in ((forward, backward), (backward, forward)):
            assert set(one.diagnostics.new) == set(other.diagnostics.fixed), pair
            assert names(one.tests.added) == names(other.tests.removed), pair
            # Not the reverse: a failing test that was removed, or never reached, is not fixed.
            assert names(one.tests.newly_passing) <= names(other.tests.newly_failing), pair


def cuts(log):
    """The log cut after each line that comes before its result."""
    results = rb"test result: |Summary \[|tests passed|Finished |error|ERROR"
    last = max((match.start() for match in re.finditer(results, log)), default=0)
    ends = [match.end() for match in re.finditer(rb"\n", log[:last])]
    return [log[:end] for end in ends if log[:end].strip()]


def test_a_candidate_cut_before_its_result_never_passes():
    rng = random.Random(5)
    for pair in PAIRS:
        if pair.label["baseline"]["outcome"] == "passed":
            whole = pair.baselines[0]
            for cut in rng.sample(cuts(whole), min(12, len(cuts(whole)))):
                report = rundiff.compare(whole, cut)
                assert (report.candidate.outcome, report.verdict, report.untested) == (
                    "unknown",
                    "inconclusive",
                    True,
                ), (pair, cut[-200:])


def test_a_failing_candidate_cut_before_its_result_is_never_fixed():
    rng = random.Random(7)
    for pair in PAIRS:
        if pair.label["candidate"]["outcome"] in ("build_failed", "test_failed"):
            whole = pair.candidates[0]
            for cut in rng.sample(cuts(whole), min(12, len(cuts(whole)))):
                report = rundiff.compare(whole, cut)
                assert report.candidate.outcome != "passed", (pair, cut[-200:])
                assert report.verdict not in ("fixed", "spurious_fix"), (pair, cut[-200:])


def mangled(rng):
    """Lines of two real logs, some dropped, doubled, cut or swapped."""
    lines = rng.choice(LOGS).split(b"\n") + rng.choice(LOGS).split(b"\n")[rng.randrange(40) :] * rng.randrange(2)
    for _ in range(rng.randrange(1, 12)):
        one, other = rng.randrange(len(lines)), rng.randrange(len(lines))
        edits = (
            b"",
            lines[other],
            lines[one][: rng.randrange(60)],
            lines[one] + lines[other],
            lines[one] + b"\xff\x00\x1b[",
        )
        lines[one] = rng.choice(edits)
    return b"\n".join(lines[rng.randrange(3) : rng.choice([None, rng.randrange(len(lines))])])


def test_a_mangled_log_raises_only_the_documented_error():
    rng = random.Random(11)
    reports = []
    for _ in range(1000):
        try:
            reports.append(rundiff.compare(mangled(rng), mangled(rng), reruns=[mangled(rng)] * rng.randrange(2)))
        except rundiff.LogError as error:
            assert error.side in ("baseline", "candidate")
    assert len(reports) > 800
    for report in reports[:60]:
        assert all(render(report, format) for format in MEDIA_TYPES)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(
    st.sampled_from([b"", b"\x1f\x8b", b"\xff\xfe", b"\xfd7zXZ\x00", b"\x28\xb5\x2f\xfd", b"[INFO] [stdout] "]),
    st.binary() | st.text().map(str.encode),
)
def test_any_bytes_raise_only_the_documented_error(start, rest):
    try:
        assert rundiff.parse(start + rest).outcome == "unknown"
    except rundiff.LogError as error:
        assert error.reason
