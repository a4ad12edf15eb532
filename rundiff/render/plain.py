"""Strangers' text made safe for a terminal."""

_CONTROLS = [*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0)]
_BIDI_OVERRIDES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_REPLACEMENTS = dict.fromkeys([*_CONTROLS, *_BIDI_OVERRIDES], "\N{REPLACEMENT CHARACTER}")


def printable(text: str) -> str:
    """`text` without the characters that a terminal obeys, tabs and newlines aside."""
    return text.translate(_REPLACEMENTS).encode(errors="replace").decode()
