"""Finds out which compiler a command will use."""

import io
import re

from rundiff.runner.process import capture

_WORD = r"""(?>(?:[^\s;&|()<>`'"\\]|'[^']*+'|"[^"`(]*+")+)"""

# Only what is harmless to run a second time may stand before the tool.
#   yes: cd old && RUSTFLAGS='-D warnings' cargo +beta test
#   no:  git checkout main && cargo test
_COMMAND = re.compile(
    rf"""
    (?P<setting> \s*+ (?>(?: cd\ {_WORD}\ *&&\s*+ | (?:env | \w+={_WORD} | rustup\ run\ {_WORD})\ ++ )*) )
    (?P<program> (?:[\w.~$/+@-]*/)? (?P<tool>cargo|julia) )
    (?P<channel> \ ++\+[\w.-]++ )? \ ++[a-z-]
    """,
    re.VERBOSE,
)
_VERSION = re.compile(rb"^(?:rustc|julia version) \d.*", re.MULTILINE)
_SECONDS = 300  # rustup may first have to download the toolchain


def version(command: str) -> str | None:
    """What `rustc -V` or `julia --version` says where the command runs, if the command shows how to ask."""
    parts = _COMMAND.match(command)
    if parts is None:
        return None
    # cargo does not run the rustc beside it, but the one that its environment names.
    program = """sh -c '"${RUSTC:-rustc}" "$@"' sh""" if parts["tool"] == "cargo" else parts["program"]
    out = io.BytesIO()
    capture(f"{parts['setting']}{program}{parts['channel'] or ''} --version", out, seconds=_SECONDS, max_bytes=1 << 16)
    found = _VERSION.search(out.getvalue())
    return found[0].decode(errors="replace") if found else None
