"""Reports to render."""

from msgspec.structs import replace

from rundiff.report import Confidence, Evidence, Finding, Report, RootCause, Verdict
from rundiff.run import Assertion, Cause, Counts, Diagnostic, Level, Outcome, RunSummary

HOSTILE = "</details><img src=x> ``` | [a](https://example.com) @octocat {0} \x00\x1b[31m\uffff\ud800\n# b"

PASSED = RunSummary(
    format="cargo", package="tally", toolchain="1.95.0", outcome=Outcome.PASSED, tests=Counts(passed=12)
)
BROKEN_TEST = Finding(
    title="parse::round_trip fails",
    genuine=True,
    cause=Cause.TEST_FAILURE,
    package="tally",
    confidence=Confidence.HIGH,
    file="src/parse.rs",
    line=41,
    test="parse::round_trip",
    suite="src/lib.rs",
    excerpt="assertion `left == right` failed\n  left: 3\n right: 4",
    assertion=Assertion(left="3", right="4"),
    reproduce="cargo test --lib parse::round_trip",
    root_cause=RootCause(id="1a2b", title="an assertion fails"),
    evidence=(Evidence(side="candidate", attempt=2, line=57, text="test parse::round_trip ... FAILED", why="Again."),),
)
NO_NETWORK = Finding(
    title="failed to download itoa",
    genuine=False,
    cause=Cause.NETWORK,
    confidence=Confidence.HIGH,
    root_cause=RootCause(id="3c4d", title="a download fails"),
)
WARNING = Diagnostic(
    level=Level.WARNING, message="unused import", file="src/lib.rs", line=3, text="warning: unused import", log_line=2
)
UNCHANGED = Report(
    verdict=Verdict.UNCHANGED,
    cause=None,
    summary="Both sides passed 12 tests.",
    confidence=Confidence.HIGH,
    baseline=PASSED,
    candidate=PASSED,
)
UNTESTED = replace(
    UNCHANGED,
    verdict=Verdict.SPURIOUS_REGRESSION,
    cause=Cause.NETWORK,
    summary="The network failed.",
    untested=True,
    findings=(NO_NETWORK,),
)


def regression(*findings, **fields):
    report = replace(
        UNCHANGED,
        verdict=Verdict.GENUINE_REGRESSION,
        cause=Cause.TEST_FAILURE,
        summary="A test fails.",
        candidate=replace(PASSED, outcome=Outcome.TEST_FAILED, tests=Counts(passed=11, failed=1)),
        findings=findings or (BROKEN_TEST,),
    )
    return replace(report, **fields)


def filled_with(text, count=1):
    """A report with `text` wherever a log's words may stand, and `count` of whatever there may be many of."""
    names = ("title", "package", "version", "file", "test", "suite", "excerpt", "reproduce")
    evidence = (Evidence(side="candidate", attempt=1, line=1, text=text, why=text),) * count
    finding = replace(
        BROKEN_TEST,
        **dict.fromkeys(names, text),
        assertion=Assertion(left=text, right=text),
        folded=(text,) * count,
        evidence=evidence,
    )
    run = replace(PASSED, package=text, version=text, toolchain=text)
    warnings = (replace(WARNING, message=text, code=text, file=text, text=text),) * count
    return regression(
        *[finding] * count,
        summary=text,
        warnings=(text,) * count,
        baseline=run,
        candidate=run,
        diagnostics=replace(UNCHANGED.diagnostics, new=warnings, fixed=warnings),
    )
