"""What stays the same about a line, a diagnostic or a test from one run to the next."""

import re
from functools import cache

from rundiff.run import Diagnostic

# Each pattern names the noise that it removes.
_VOLATILE = {
    "<tmp>": r"(?:/tmp|/var/folders|/private/var|\\Temp)[/\\][^\s\"'`:)]*",
    "<path>/": r"(?<![\w.:/\\-])(?:[A-Za-z]:|~)?[/\\](?>(?:[^\s/\\\"'`:()]++[/\\]++)+)",
    "<address>": r"\b0x[0-9a-f]{6,}\b",
    "<uuid>": r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "<hash>": r"(?<![0-9a-zA-Z])h?[0-9a-f]{16,}\b",
    "<time>": r"\b(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:\.\d+)?Z?",
    "<duration>": r"(?<![\w.])(?:\d++m ?)?\d++(?:\.\d++)? ?(?:s|ms|µs|us|ns|seconds)\b",
    "": r"(?<=') \(\d+\)(?= panicked| has overflowed)",  # a thread's id
    "worker": r"\bworker-\d+(?:-tc\d)?",
}
_SOURCE_LINE = r"(?m)^ *(\d+) +\|(.*)"


@cache
def _volatile() -> re.Pattern[str]:
    return re.compile("|".join(f"({pattern})" for pattern in _VOLATILE.values()))


def normalize_line(line: str) -> str:
    """`line` free of paths, hashes, addresses, times and thread ids, with single spaces."""
    names = tuple(_VOLATILE)
    return " ".join(_volatile().sub(lambda match: names[(match.lastindex or 1) - 1], line).split())


def normalize_file(file: str | None) -> str | None:
    """A source file without the machine's folders, or a dependency's version."""
    if file is None:
        return None
    path = file.replace("\\", "/").removeprefix("./")
    if not path.startswith(("/", "~")) and path[1:2] != ":":
        return path
    if inside := re.search(r"/(?:(?:registry|vendor)/(?:src/[^/]+/)?([\w-]+?)-\d+\.\d+\.\d+[^/]*|library)/(.*)", path):
        return f"{inside[1] or 'library'}/{inside[2]}"
    inside = re.search(r".*/((?:src|tests?|benches|examples|ext|deps)/.*)", path)
    return inside[1] if inside else path.rpartition("/")[2]


def normalize_test(name: str) -> str:
    """A doctest's name holds its line, which moves."""
    return re.sub(r" \(line \d+\)", "", name).replace("\\", "/") if name.endswith(")") else name


def quoted_source(diagnostic: Diagnostic) -> dict[int, str]:
    """The lines of source that a diagnostic shows, by number, without spaces or the margin's drawing."""
    lines = reversed(re.findall(_SOURCE_LINE, diagnostic.text))
    return {int(number[:9]): "".join(source.lstrip(" |/").split()) for number, source in lines}


def source_line(diagnostic: Diagnostic) -> str | None:
    return quoted_source(diagnostic).get(diagnostic.line) if diagnostic.line else None


def items(message: str) -> tuple[str, ...]:
    """What a message is about: the names that it quotes, without the module paths that compilers vary."""
    return tuple(re.sub(r"\b\w++::", "", name) for name in re.findall(r"`([^`]+)`", message))


def words(message: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d]\w+", normalize_line(message[:2000])))


def alike(one: str, other: str) -> bool:
    """Whether two messages say the same but for values and a few words."""
    ours, theirs = words(one), words(other)
    return 2 * len(ours & theirs) >= len(ours | theirs)


def fingerprint(message: str) -> str:
    """A message without its numbers, for telling whether it has been seen before."""
    return re.sub(r"\d+(?:\.\d+)?", "0", normalize_line(message[:2000]))
