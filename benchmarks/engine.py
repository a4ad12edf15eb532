"""The engine against the simplest things that read the same logs."""

import compileall
import difflib
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import rundiff
from benchmarks.measure import RUNDIFF, Row, fastest, run

Pair = tuple[bytes, bytes]

_LINE = re.compile(r"\[INFO\] \[(stdout|stderr)\] (.*)")
_DIGITS = re.compile(r"\d+")


def with_newlines(log: bytes) -> bytes:
    """For the references, to which a log that lost its newlines would be one line and no work."""
    return log if log.count(b"\n") > 1 else log.replace(b" [INFO] ", b"\n[INFO] ")


def parsing(logs: list[bytes]) -> Iterator[Row]:
    restored = list(map(with_newlines, logs))
    megabytes = sum(map(len, logs)) / 1e6
    ours, theirs = fastest(
        lambda: [rundiff.parse(log) for log in logs],
        lambda: list(map(_match_each_line, restored)),
        rounds=60,
    )
    figures = f"{megabytes / ours:.0f} MB/s against {megabytes / theirs:.0f} MB/s"
    yield Row(f"parse {len(logs)} Crater logs, against one `match` a line", figures, ours / theirs, at_most=4)


def _match_each_line(log: bytes) -> None:
    for line in log.decode().split("\n"):
        _LINE.match(line)


def comparing(what: str, pairs: list[Pair]) -> Iterator[Row]:
    pairs = [pair for pair in pairs if sum(map(len, pair)) > 30_000]
    restored = [(with_newlines(baseline), with_newlines(candidate)) for baseline, candidate in pairs]
    ours, theirs = fastest(
        lambda: [rundiff.compare(*pair) for pair in pairs],
        lambda: [list(difflib.unified_diff(*map(_masked, pair))) for pair in restored],
        rounds=15,
    )
    figures = f"{1000 * ours / len(pairs):.1f} ms against {1000 * theirs / len(pairs):.1f} ms a pair"
    yield Row(f"compare {len(pairs)} {what} over 30 KB, times as fast as `difflib`", figures, theirs / ours, at_least=3)


def _masked(log: bytes) -> list[str]:
    return [_DIGITS.sub("0", line) for line in log.decode(errors="replace").split("\n")]


def run_again(log: bytes) -> bytes:
    """The log of the same run once more: other hashes, and parallel work in another order."""
    chance = random.Random(0)

    def shuffled(match: re.Match[bytes]) -> bytes:
        lines = match[0].splitlines(keepends=True)
        return b"".join(chance.sample(lines, len(lines)))

    log = re.sub(rb"\b[0-9a-f]{16,64}\b", lambda old: chance.randbytes(len(old[0]) // 2).hex().encode(), log)
    return re.sub(rb"(?m)^(?:.*(?: \.\.\. ok| (?:Compiling|Checking) .*)\n){2,}", shuffled, with_newlines(log))


def starting() -> Iterator[Row]:
    package = Path(rundiff.__file__).parent
    compileall.compile_dir(package, quiet=1)
    pair = package / "examples" / "baseline.log", package / "examples" / "candidate.log"
    ours, theirs = fastest(lambda: run(RUNDIFF, "diff", *pair), lambda: run(sys.executable, "-c", "pass"), rounds=40)
    figures = f"{1000 * ours:.0f} ms against {1000 * theirs:.1f} ms"
    yield Row("`rundiff diff` on a small pair, against `python -c pass`", figures, ours / theirs, at_most=10)
