import os

import pytest

from rundiff.runner.toolchain import version
from tests.crates import program


@pytest.fixture(autouse=True)
def _tools_that_say_how_they_were_called(tmp_path, monkeypatch):
    program(tmp_path / "bin/rustc", 'echo "info: syncing" >&2; echo rustc 1.0 $RUSTUP_TOOLCHAIN $(ls pinned) "$@"')
    program(tmp_path / "bin/rustup", 'export RUSTUP_TOOLCHAIN=$2; shift 2; exec "$@"')
    program(tmp_path / "bin/julia", 'echo julia version 1.0 "$@"')
    program(tmp_path / "old/rustc", "echo rustc 0.9")
    (tmp_path / "old/pinned").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RUSTUP_TOOLCHAIN", raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cargo test", "rustc 1.0 --version"),
        ("cargo +beta test && cargo +beta doc", "rustc 1.0 +beta --version"),
        ("RUSTFLAGS='-D warnings' RUSTUP_TOOLCHAIN=beta cargo test", "rustc 1.0 beta --version"),
        ("rustup run nightly cargo test", "rustc 1.0 nightly --version"),
        ("cd old && cargo test", "rustc 1.0 pinned --version"),
        ('env PATH="$PWD/old:$PATH" cargo test', "rustc 0.9"),
        ("RUSTC=old/rustc old/cargo test", "rustc 0.9"),
        ("bin/julia +lts --project -e 'using Pkg; Pkg.test()'", "julia version 1.0 +lts --version"),
    ],
)
def test_the_compiler_is_asked_as_the_command_would_call_it(command, expected):
    assert version(command) == expected


@pytest.mark.parametrize(
    "command",
    ["touch ran && cargo test", "A=$(touch ran) cargo test", 'A="`touch ran`" cargo test', "cargo-x", "cargo +$T test"],
)
def test_nothing_else_is_run_or_guessed(command, tmp_path):
    assert version(command) is None
    assert not (tmp_path / "ran").exists()
