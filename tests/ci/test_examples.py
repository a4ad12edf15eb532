from xml.etree import ElementTree

import pytest

from tests import crates
from tests.servers import Service


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("data"), public_url="http://127.0.0.1") as service:
        yield service


def stored_verdicts(service, token):
    return [row["verdict"] for row in service.request("GET", "/api/v1/comparisons", token=token).json()["items"]]


def test_github_passes_a_flaky_test(machine):
    crates.crate(machine.checkout, crates.FLAKY)

    result = machine.workflow("standalone.yml", {})

    assert (result.status, result.outputs["cause"], result.commands) == (0, "flaky", [])


def test_github_fails_on_a_genuine_regression(machine):
    crates.crate(machine.checkout, crates.NO_LONGER_COMPILES)

    result = machine.workflow("standalone.yml", {})

    assert result.status == 1
    assert result.commands[0].startswith("::error title=rundiff::Genuine regression: compile error.")
    assert result.summary.startswith("## Genuine regression")
    assert "1.80" in machine.report()["baseline"]["toolchain"]


def test_gitlab_fails_on_a_genuine_regression(machine):
    crates.crate(machine.checkout, crates.NO_LONGER_COMPILES)

    result, job = machine.gitlab("standalone.yml", {})

    assert result.status == 1 != job["allow_failure"]["exit_codes"]
    assert ElementTree.parse(machine.checkout / job["artifacts"]["reports"]["junit"]).find(".//failure") is not None


def test_gitlab_warns_when_beta_is_missing(machine, tmp_path):
    path = machine.environment["PATH"]
    missing = "echo \"error: toolchain 'beta-x86_64-unknown-linux-gnu' is not installed\" >&2; exit 1"
    crates.program(tmp_path / "bin/cargo", f'if [ "$1" = +beta ]; then {missing}; fi; PATH="{path}" cargo "$@"')

    result, job = machine.gitlab("standalone.yml", {"PATH": f"{tmp_path / 'bin'}:{path}"})

    assert result.status == job["allow_failure"]["exit_codes"]


def test_github_has_the_server_judge(machine, service):
    crates.crate(machine.checkout, crates.NO_LONGER_COMPILES)
    token = service.create_token("github")

    result = machine.workflow("server.yml", {"vars.RUNDIFF_SERVER": service.url, "secrets.RUNDIFF_TOKEN": token})

    assert (result.status, stored_verdicts(service, token)) == (1, ["genuine_regression"])
    assert token not in result.log


def test_gitlab_sends_the_server_every_attempt(machine, service):
    crates.crate(machine.checkout, crates.FLAKY)
    token = service.create_token("gitlab")

    result, _ = machine.gitlab("server.yml", {"RUNDIFF_SERVER": service.url, "RUNDIFF_TOKEN": token})

    assert (result.status, stored_verdicts(service, token)) == (0, ["spurious_regression"])
