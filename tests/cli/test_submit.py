import gzip
import json
import os
import re
import subprocess
import sys

import pytest
from standardwebhooks import Webhook

from tests.logs import BUILT, PASSING, failing
from tests.servers import Receiver, Service

SECRET = "whsec_c2V2ZW50ZWVuIGJ5dGVzISE="
FAILING = failing("assertion failed: total > 0")
TWO_JOBS = "".join(
    f"{job}\tTest\t2026-04-21T10:00:00.0000000Z {line}\n"
    for job, log in (("stable", PASSING), ("beta", FAILING))
    for line in log.splitlines()
)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    settings = {"public_url": "http://127.0.0.1", "webhook_allow": "127.0.0.1/32"}
    with Service(tmp_path_factory.mktemp("data"), **settings) as service:
        service.token = service.create_token()
        yield service


@pytest.fixture
def rundiff(service, tmp_path):
    logs = {"passing": PASSING, "failing": FAILING, "cut": BUILT, "jobs": TWO_JOBS, "empty": ""}
    for name, log in logs.items():
        (tmp_path / name).write_text(log)
    (tmp_path / "failing.gz").write_bytes(gzip.compress(FAILING.encode()))

    def rundiff(command, arguments, **variables):
        server = ["--server", service.url] if command == "submit" else []
        return subprocess.run(
            [sys.executable, "-m", "rundiff", command, *arguments.split(), *server],
            cwd=tmp_path,
            env=os.environ | {"RUNDIFF_TOKEN": service.token} | variables,
            input=FAILING,
            capture_output=True,
            text=True,
            timeout=120,
        )

    return rundiff


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("passing failing.gz --format json", 1),
        ("passing - --rerun passing --format markdown", 0),
        ("passing failing --baseline-rerun failing", 0),
        ("jobs jobs --baseline-job stable --job beta --format html", 1),
        ("passing cut", 3),
        ("passing cut --allow-untested", 0),
    ],
)
def test_it_prints_and_exits_as_diff_does(rundiff, arguments, status):
    submitted, local = rundiff("submit", arguments), rundiff("diff", arguments)

    assert (submitted.returncode, submitted.stdout) == (status, local.stdout), submitted.stderr
    assert local.returncode == status


def test_names_and_metadata_reach_the_report_and_the_webhook(rundiff, tmp_path):
    names = "--package abacus --baseline-toolchain old --candidate-toolchain new --save report.json"
    with Receiver() as receiver:
        arguments = f"passing failing {names} --metadata ci=a=b --webhook-url {receiver.url}"
        done = rundiff("submit", arguments, RUNDIFF_WEBHOOK_SECRET=SECRET)
        assert done.returncode == 1, done.stderr
        headers, body = receiver.next()

    data = Webhook(SECRET).verify(body, headers)["data"]
    report = json.loads((tmp_path / "report.json").read_text())
    assert data["metadata"] == {"ci": "a=b"}
    assert f"/comparisons/{data['id']}" in done.stderr
    assert (report["candidate"]["package"], report["candidate"]["toolchain"]) == ("abacus", "new")
    assert report["baseline"]["toolchain"] == "old"


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        ("passing empty", {}, "candidate: the log is empty"),
        ("passing failing", {"RUNDIFF_TOKEN": ""}, "401.*RUNDIFF_TOKEN"),
        ("passing failing --metadata commit", {}, "KEY=VALUE"),
    ],
)
def test_a_refusal_exits_2_with_its_reason(rundiff, arguments, variables, message):
    done = rundiff("submit", arguments, **variables)

    assert (done.returncode, done.stdout) == (2, "")
    assert re.search(message, done.stderr)
