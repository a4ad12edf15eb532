"""A time at the start of every line, as any CI or `ts` writes it."""

import re

from msgspec.structs import replace

from rundiff.log import Log
from rundiff.read.decode import substitute

ORDER = 10

_DATE = rb"(?:\d{4}[-/]\d\d[-/]\d\d[T ]|(?:[A-Z][a-z]{2},? ){1,2}[ \d]?\d |\d\d?[./]\d\d?[./]\d{4},? )"
_TIME = rb"\d\d?:\d\d:\d\d(?:[.,]\d++)?(?: [AP]M)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?"
_MOMENT = rb"(?:%s?%s|\d{10}(?:\d{3}|\.\d++)?)" % (_DATE, _TIME)
# GitLab adds the stream: "01O " or "01E ", and "+" for the space where a line goes on.
_STAMP = rb"\n(?:\[%s\][a-zA-Z]?:?|%s(?::(?= )| \|(?= ))?)(?: [0-9a-f]{2}[OE](?= |\r?\n))?(?:[ \t]|(?=\r?\n)|\Z)" % (
    _MOMENT,
    _MOMENT,
)
_GOES_ON = rb"\n\S{20,40} [0-9a-f]{2}[OE]\+"
_TEXT = re.compile(rb"[^\n]")
_DIGITS_EARLY = re.compile(rb"\n\[?(?:[A-Z][a-z]{2},? +){0,2}\d[\d:/. -]{7}")  # a quick way to turn most logs away
_SAMPLE_LINES = 60


def peel(log: Log, job: str | None) -> Log:
    text = log.text
    if not _is_stamped(text):
        return log
    if b"O+" in text or b"E+" in text:
        text = re.sub(rb"(?>(?:%s[^\n]*+){1,9999})" % _GOES_ON, _rejoined, text)
    return replace(log, text=substitute(re.compile(_STAMP), b"\n", text))


def _is_stamped(text: bytes) -> bool:
    """Whether most of the first lines are. A program's own timestamped messages must stay as they are."""
    first = _TEXT.search(text)
    head = text[first.start() - 1 : first.start() + 16384] if first else b""
    if not _DIGITS_EARLY.search(head, 0, 2048):
        return False
    sample = [line for line in head.split(b"\n", _SAMPLE_LINES)[:-1] if line.strip()]
    return 2 * len(re.findall(_STAMP, b"\n".join([b"", *sample]))) > len(sample)


def _rejoined(pieces: re.Match[bytes]) -> bytes:
    """The rest of a line, then an empty line for each piece, so that later lines keep their numbers."""
    rest, count = re.subn(_GOES_ON, b"", pieces[0])
    return rest + b"\n" * count
