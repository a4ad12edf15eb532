"""Julia's Pkg and Test, and the runtime's errors, crashes and warnings."""

import re

from rundiff.log import Log
from rundiff.run import Run

ORDER = 10

# Patterns, not compiled ones: most logs are turned away by a plain search for one of these words.
_WORDS = (b"Testing ", b"Test Summary:", b".jl:", b"Resolving package versions")
_PKG = (
    rb"\n *Testing (?:Running tests\.\.\.|\w++ tests passed|\w++ *\n *(?:Status `|Resolving package))"
    rb"|\nERROR: (?:LoadError: )?Package \w++ errored during testing"
)
_JULIA = (
    rb"\n(?:Test Summary: ++\||in expression starting at | *Resolving package versions\.\.\.|ERROR: LoadError: )"
    rb"|\nStacktrace:\n +\[1\] [^\n]*+\n +@ "
    rb"|\.jl:\d++ *+\n ++(?:Expression|Test threw exception|Got exception outside|Unexpected Pass)"
)
_LIBTEST = rb"\nrunning \d+ tests?\n"
_CARGO = rb"\n *(?:(?:Compiling|Checking) \S++ v\d|running \d+ tests?\n|error(?:\[E\d+\]|: could not compile))"


def claims(log: Log) -> bool:
    """Whether Julia ran the tests. Julia's words in the output of a Rust test or build script do not count."""
    if log.format is not None:
        return log.format == "pkgeval"
    text = log.text
    if not any(word in text for word in _WORDS):
        return False
    if frame := re.search(_PKG, text):
        return not re.compile(_LIBTEST).search(text, 0, frame.start() + 1)
    return bool(re.search(_JULIA, text)) and not re.search(_CARGO, text)


def parse(log: Log) -> Run:
    from rundiff.parsers.julia.assemble import assemble

    return assemble(log)
