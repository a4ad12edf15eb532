import pytest

import rundiff
from rundiff.judge.builtin import RULES
from tests.logs import BUILT, PASSING, broken, diagnostic, failing, panic, suite

FULL = 'called `Result::unwrap()` on an `Err` value: Os { code: 28, kind: StorageFull, message: "No space left on device" }'
REFUSED = "curl: (7) Failed to connect to localhost port 80: Connection refused"

# For each rule: a line that proves it, and a near miss.
LINES = {
    "disk-full": ("save: database or disk is full", "the queue is full"),
    "linker-bus-error": (
        "collect2: fatal error: ld terminated with signal 7 [Bus error]",
        "child died of signal 7 [Bus error]",
    ),
    "short-write": ("tar: out.tar: Wrote only 6144 of 10240 bytes", "wrote 6144 of 10240 rows"),
    "no-more-processes": (
        "sh: fork: retry: Resource temporarily unavailable",
        "read: Resource temporarily unavailable",
    ),
    "allocation-failed": ("cc1plus: out of memory allocating 65536 bytes", "index out of bounds"),
    "killed": ("cc: fatal error: Killed signal terminated program cc1plus", "the dragon was Killed by a knight"),
    "port-in-use": ("Error: listen EADDRINUSE :::3000", "name already in use"),
    "name-resolution": ("java.net.UnknownHostException: example.org", "cannot resolve symbol total"),
    "unreachable": ("connect: No route to host", "no route matches /rows"),
    "connection-lost": ("fatal: the remote end hung up unexpectedly", "the counter was reset"),
    "server-unavailable": ("The requested URL returned error: 503", "The requested URL returned error: 404"),
    "file-limit": ("open: Too many open files", "too many arguments"),
    "file-system": ("create: Read-only file system (os error 30)", "the field is read-only"),
    "permission": ("open /etc/x: Permission denied (os error 13)", "the loan was denied"),
    "missing-program": ("sh: 1: protoc: not found", "open rows.csv: No such file or directory (os error 2)"),
    "sandbox": (
        "Cannot connect to the Docker daemon at unix:///var/run/docker.sock",
        "the daemon sent an error response",
    ),
}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_each_rule_has_a_proof_and_a_near_miss(rule):
    proof, near_miss = LINES[rule.name]
    report = rundiff.compare(PASSING, failing(proof))

    assert (report.verdict, report.cause) == ("spurious_regression", rule.cause)
    assert (report.findings[0].evidence[0].text, report.findings[0].evidence[0].why) == (proof, rule.why)
    assert rundiff.compare(PASSING, failing(near_miss)).verdict == "genuine_regression"


@pytest.mark.parametrize(
    "candidate",
    [
        broken(diagnostic("error[E0308]: mismatched types", source='let code: u8 = "No space left on device";')),
        broken(diagnostic("error: No space left on device", source='compile_error!("No space left on device");')),
        BUILT + suite(["parses"], {"enospc::connection_refused": panic("boom", "enospc::connection_refused")}),
        failing('assertion failed: error.contains("No space left on device")'),
        failing('assertion `left == right` failed\n  left: "No space left on device"\n right: "disk full"'),
        failing("assertion `left == right` failed: Connection refused\n  left: 2\n right: 0"),
        failing("expected a timeout, got Connection refused"),
        failing("No space left on device should be retried"),
        failing("golden file tests/ui/out-of-memory.stderr differs"),
        failing("unable to connect to server: InvalidUrl(EmptyHost)"),
        failing("snapshot differs\n-open: Permission denied\n+open /x: Permission denied"),
        failing("3 rows are missing", before="No space left on device"),
        failing("download failed", before=f"{REFUSED}\nconnected to the mirror"),
        failing("download failed", before=f"warning: {REFUSED}"),
        failing("download failed", before=f"{REFUSED}, falling back to the cache"),
        BUILT
        + suite(
            ["parses"],
            {"sums": panic(FULL) + 'note: panic did not contain expected string\n expected substring: `"disk"`\n'},
        ),
    ],
    ids=range(16),
)
def test_words_of_noise_that_are_not_the_cause_prove_nothing(candidate):
    assert rundiff.compare(PASSING, candidate).verdict == "genuine_regression"


def test_a_child_process_explains_a_check_of_its_status():
    report = rundiff.compare(PASSING, failing("assertion failed: status.success()", uncaptured=f"{REFUSED}\n"))

    assert (report.verdict, report.cause, report.rerun_advised) == ("spurious_regression", "network", True)


def test_noise_that_the_baseline_shows_too_proves_nothing():
    baseline = BUILT + suite(["parses", "sums"], uncaptured=f"{REFUSED}\n")
    report = rundiff.compare(baseline, failing("assertion failed: status.success()", uncaptured=f"{REFUSED}\n"))

    assert (report.verdict, report.rerun_advised) == ("genuine_regression", True)


def test_one_genuine_failure_outweighs_noise():
    report = rundiff.compare(PASSING, BUILT + suite(failed={"parses": panic(FULL, "parses"), "sums": panic("boom")}))

    assert [(finding.test, finding.cause) for finding in report.findings] == [
        ("sums", "test_failure"),
        ("parses", "disk_full"),
    ]
    assert report.verdict == "genuine_regression"


def test_a_poisoned_lock_is_folded_into_the_failure_that_poisoned_it():
    poisoned = panic("called `Result::unwrap()` on an `Err` value: PoisonError { .. }", "parses")
    (finding,) = rundiff.compare(PASSING, BUILT + suite(failed={"parses": poisoned, "sums": panic(FULL)})).findings

    assert (finding.test, finding.cause, len(finding.folded)) == ("sums", "disk_full", 1)
    assert rundiff.compare(PASSING, BUILT + suite(["sums"], {"parses": poisoned})).verdict == "genuine_regression"


def test_a_tests_own_use_of_the_word_is_no_poisoned_lock():
    candidate = BUILT + suite(
        failed={"parses": panic("the cache was poisoned by a write", "parses"), "sums": panic(FULL)}
    )

    assert rundiff.compare(PASSING, candidate).verdict == "genuine_regression"


def test_a_real_failure_where_the_baseline_only_met_noise_is_genuine():
    report = rundiff.compare(failing(FULL), failing("boom"))

    assert (report.verdict, report.rerun_advised) == ("genuine_regression", True)
