"""Small crates, and two real toolchains that `cargo +stable` and `cargo +beta` stand for."""

import os
import shlex
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

PASSES = "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n"

# Rust 1.89 denies the implicit reference.
NO_LONGER_COMPILES = PASSES + "pub unsafe fn head(p: *const [u8]) -> usize { (*p)[..1].len() }\n"

# Since Rust 1.87, a wide pointer prints its length too.
NO_LONGER_PASSES = """
#[test]
fn prints_a_pointer() {
    let empty = std::ptr::slice_from_raw_parts(std::ptr::null::<u8>(), 0);
    assert_eq!(format!("{empty:?}"), "0x0");
}
"""

# Fails on its second run, whatever the toolchain. Nothing in the log says that it is flaky.
FLAKY = """
#[test]
fn counts() {
    let runs = std::fs::read_to_string("runs").unwrap_or_default() + "x";
    std::fs::write("runs", &runs).unwrap();
    assert_ne!(runs.len(), 2);
}
"""


def crate(folder, source):
    (folder / "src").mkdir(parents=True, exist_ok=True)
    manifest = '[package]\nname = "tally"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n'
    (folder / "Cargo.toml").write_text(manifest)
    (folder / "src/lib.rs").write_text(source)
    return folder


def path_with_toolchains(folder):
    """A PATH on which `+stable` is Rust 1.80 and `+beta` is this machine's own Rust."""
    old, new = _toolchains()
    for tool in ("cargo", "rustc"):
        program(
            folder / tool,
            f"""
            case $1 in
                +stable) PATH={shlex.quote(old)}:$PATH ;;
                +beta) PATH={shlex.quote(new)}:$PATH ;;
                *) exit 1 ;;
            esac
            shift
            exec {tool} "$@"
            """,
        )
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@cache
def _toolchains():
    old = os.environ.get("RUNDIFF_TEST_OLD_RUST")
    if not old or not shutil.which("rustc"):
        pytest.skip("needs Rust 1.89 or later on PATH, and the bin folder of Rust 1.80 in RUNDIFF_TEST_OLD_RUST")
    sysroot = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
    return old, str(Path(sysroot, "bin"))
