"""Time and memory for a huge log, against a tenth of it. Each is measured in a process of its own."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import Row
from tests.logs import BUILT, COMPILING, FINISHED, crater_log, diagnostic, suite

# VmHWM, since ru_maxrss starts at the size of the parent.
_PROBE = """
import re, sys, time, pathlib, rundiff

def peak():
    return 1024 * int(re.search(r"VmHWM:\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])

rundiff.parse("warm up")
interpreter = peak()
log = pathlib.Path(sys.argv[1]).read_bytes()
start = time.process_time()
rundiff.parse(log)
print(time.process_time() - start, peak() - interpreter)
"""


def _chatty(tenths: int) -> str:
    chatter = "request 4711 served from the cache in 3 ms, with a status of 200\n" * (61_000 * tenths)
    return crater_log(BUILT, FINISHED, FINISHED + suite(["serves"], uncaptured="started 🚀\n" + chatter))


def _one_line(tenths: int) -> str:
    return BUILT + suite(["serves"], uncaptured="🚀" + "served 200 " * (455_000 * tenths) + "\n")


def _diagnostics(tenths: int) -> str:
    source = "let unused_{0} = ledger.rows().filter(|row| row.is_open()).count();"
    warnings = (
        diagnostic(f"warning: unused variable: `unused_{n}`", f"src/ledger/rows.rs:{n + 1}:9", source.format(n))
        for n in range(5_000 * tenths)
    )
    return crater_log(COMPILING + "🚀\n" + "".join(warnings) + FINISHED, action="checking")


def _tests(tenths: int) -> str:
    names = [f"ledger::rows::tests::rounds_half_to_even_case_{n}" for n in range(5_000 * tenths)]
    return crater_log(BUILT, FINISHED, FINISHED + suite(names, uncaptured="🚀\n"))


_LOGS: dict[str, Callable[[int], str]] = {
    "a log of 50 MB": _chatty,
    "one line of 50 MB": _one_line,
    "50,000 diagnostics": _diagnostics,
    "50,000 tests": _tests,
}


def scaling(scratch: Path) -> Iterator[Row]:
    for what, make in _LOGS.items():
        (small_time, small_memory, _), (time, memory, size) = (_probe(scratch, make(tenths)) for tenths in (1, 10))
        yield Row(f"{what}: time, against a tenth", f"{time:.2f} s", time / small_time, at_most=13)
        yield Row(f"{what}: memory, against a tenth", f"{memory / 1e6:.0f} MB", memory / small_memory, at_most=13)
        yield Row(f"{what}: memory, against the log", f"a log of {size / 1e6:.1f} MB", memory / size, at_most=5)


def _probe(scratch: Path, log: str) -> tuple[float, float, int]:
    path = scratch / "huge.log"
    size = path.write_bytes(log.encode())
    command = [sys.executable, "-c", _PROBE, str(path)]
    seconds, memory = min(tuple(map(float, subprocess.check_output(command).split())) for _ in range(5))
    return seconds, memory, size
