"""schemathesis against a running service. RUNDIFF_TEST_EXAMPLES=200 makes a long run of it."""

import os
import subprocess
import sys

from service.backend import prepare
from service.settings import Settings
from tests.servers import BASELINE, CANDIDATE, Service
from tests.service.harness import Harness, archive_of

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,response_schema_conformance"
EXAMPLES = os.environ.get("RUNDIFF_TEST_EXAMPLES")


def test_no_call_gets_a_5xx_or_an_answer_that_the_description_lacks(tmp_path):
    # With no worker, no webhook is ever sent to an address that schemathesis makes up.
    settings = Settings(data_dir=tmp_path / "data")
    prepare(settings)
    api = Harness(settings)
    experiment = api.experiment(archive_of({"a": (BASELINE, CANDIDATE), "b": (BASELINE,)})).rpartition("/")[2]
    comparison = api.judged(webhook_url="https://receiver.example/")
    ids = {
        "comparisons": comparison["id"],
        "experiments": experiment,
        "webhooks": api.get("webhooks")["items"][0]["id"],
    }
    # Made-up ids would only ever find a 404.
    (tmp_path / "schemathesis.toml").write_text(
        "".join(
            f'[[operations]]\ninclude-path-regex = "^/api/v1/{kind}/"\n'
            f'parameters = {{ id = "{id}", root_cause = "{comparison["root_cause"]}", wait = 0 }}\n'
            for kind, id in ids.items()
        )
    )

    with Service(settings.data_dir, workers=0, rate_limit="1000000/minute") as service:
        for selection in ("--exclude-method", "--include-method"):  # deleting comes last
            options = [selection, "DELETE", "--checks", CHECKS, "--seed", "1", "--max-examples", EXAMPLES or "5"]
            options += ["--phases", "coverage,fuzzing" if EXAMPLES else "fuzzing", "--no-color"]
            command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", *options]
            run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            print(run.stdout, run.stderr)
            assert run.returncode == 0

        assert {200, 201, 202, 204, 422} <= {event["status"] for event in service.events("request")}
