"""Strangers' text made safe for Markdown, as CommonMark, GitHub and GitLab read it."""

import re

from rundiff.render.plain import printable

_MARKUP = re.compile(
    r"""
      [\\`*\[\]<>&|~$\#{}]
    | (?<![^\W_])_ | _(?![^\W_])    # within a word, an underscore is only that
    | ^[-+=:/]                      # a list, a rule, a table's head, or a quick action of GitLab
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)](?: |$))")

# Forges find these after the escapes are gone, so only a character in between stops them.
_REFERENCE = re.compile(
    r"""
      @(?=\S)                       # a mention, or a mail address
    | [\#!$&](?=\d) | GH-(?=\d)     # an issue, a merge request, a snippet, an epic
    | [~%](?=[\w"])                 # a label, a milestone
    | :(?=//) | www(?=\.)           # a link
    | :(?=[\w+-]++:)                # an emoji
    """,
    re.VERBOSE | re.IGNORECASE,
)
_BACKTICKS = re.compile("`+")


def inline(text: str) -> str:
    """`text` on one line, to stand in a paragraph, a heading or a table's cell and mean only itself."""
    text = _REFERENCE.sub("\\g<0>\N{WORD JOINER}", _one_line(text))
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text))


def code(text: str) -> str:
    """`text` on one line as code, to stand wherever `inline` may."""
    text = _one_line(text)
    if not text:
        return ""
    if "|" in text:  # a code span needs it escaped within a table, and shows the escape elsewhere
        return f"<code>{inline(text)}</code>"
    ticks = _fence(text, shortest=1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def block(text: str) -> str:
    """`text` as a fenced block that it cannot close. It must start a line, outside any list or quote."""
    text = printable(text).strip("\n")
    fence = _fence(text, shortest=3)
    return f"{fence}text\n{text}\n{fence}"


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _fence(text: str, shortest: int) -> str:
    longest = max(map(len, _BACKTICKS.findall(text)), default=0)
    return "`" * max(shortest, longest + 1)
