import os
import sys
import sysconfig

import pytest

from tests import crates
from tests.ci.pipelines import Machine


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """The environment of a CI machine that has no network, and a note of what is installed on it."""
    home = tmp_path_factory.mktemp("home")
    for installer in ("apt-get", "rustup"):  # what they would fetch is here already
        crates.program(home / "bin" / installer, "exit 0")
    crates.program(home / "bin/python3", f"exec '{sys.executable}' \"$@\"")
    environment = {
        "HOME": home,
        "RUNNER_TEMP": home,
        "PATH": crates.path_with_toolchains(home / "bin"),
        # pip really builds and installs rundiff, but finds its dependencies in the tests' own environment.
        "PYTHONPATH": sysconfig.get_path("purelib"),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_NO_DEPS": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards
        "PIP_IGNORE_INSTALLED": "1",
    }
    return environment, set()


@pytest.fixture
def machine(image, tmp_path):
    return Machine(crates.crate(tmp_path / "tally", crates.PASSES), *image)
