"""Puts the newlines back into Julia's output, as it is when copied from a web page."""

import re

# What opens a line, by the indent that Julia gives it.
_OPENERS = {
    "": (
        r"#{80}|Package evaluation |Julia Version |Platform Info:|Installing \w|Precompiling \w"
        r"|(?:Set-up|Installation|Precompilation|Testing|Loading) (?:completed|failed) after |Completed after "
        r"|PkgEval (?:succeeded|failed|crashed|terminated|skipped)|(?<!LLVM )(?<!│ )ERROR: |FAILED: |WARNING: "
        r"|(?<!┌ )┌ |(?<!│ )│ (?![\d.]+ +│)|(?<!└ )└ (?!──)|\[ Info: |(?<!│ )Stacktrace:|(?<!│ )in expression starting"
        r"|during initialization of |(?<!│ )caused by|(?<!Error: )Failed to precompile |# Error @ |Error in testset "
        r"|\[\d+\] signal |(?<!\] )(?<!defined )signal \(\d+\): |Allocations: \d|Internal error: |Unreachable reached"
        r"|Encountered (?:unexpected|stack)|LLVM ERROR: |GC error |julia: /|RNG of the outermost|CPU usage: "
        r"|No statistics gathered|Output generated during |Status `|Starting tests at "
    ),
    "  ": (
        r"Test threw exception|Got exception outside|Expression(?::| evaluated to)|Evaluated: |Expected: |Thrown: "
        r"|No exception thrown|Unexpected Pass|Got correct result|Log Pattern: |Captured Logs: |Value: |Message: "
        r"|Closest candidates are:|Suggestion: |Hint: |Note: |The function `|nested task error: |\*\* incremental "
        r"|(?:(?:⌃|⌅) +)?\[[0-9a-f]{8}\] (?!log:|to )(?:\+ )?\w|(?<!│ )(?<!\)\) )\[\d+\] (?!signal)"
        r"|Updating `|Installed \w|Building \w|Resolving package|Activating |\d+ dependenc\w+ (?:succ|had)"
    ),
    "     ": r"Testing (?:Running tests|\w+ tests passed|\w+ +(?:Status `|Resolving package))",
}
_OPENER = re.compile(f" (?<!  ) *+(?={'|'.join(f'({pattern})' for pattern in _OPENERS.values())})".encode())
_INDENTS = [indent.encode() for indent in _OPENERS]

# What closes a line, where anything can follow.
_CLOSERS = (
    (rb"(?<!\n)(?=Test Summary:)", rb"\n"),
    (rb"(#{80}) ++(# [A-Za-z -]{1,40}?(?:: \S++)?) ++#(?: ++|(?=\n))", rb"\1\n\2\n#\n"),
    (rb"(\n *+Testing (?:Running tests\.\.\.|\w++ tests passed)) ++(?=\S)", rb"\1\n"),
    (rb"(\n  (?:\S++ ++)?\[[0-9a-f]{8}\] (?:\+ )?\w++(?>(?: v\d\S*+)?)(?>(?: \[?`[^`\n]{1,300}`\]?)?)) ++", rb"\1\n"),
    (
        rb"(\n *+\[\d++\] [^\n]{1,20000}? (?:at|@(?: \S++)??) \S+:-?\d++"
        rb"(?>(?: \[inlined\])?)(?>(?: \(repeats \d+ times\))?)) ++",
        rb"\1\n",
    ),
    (
        rb"(\n(?:in expression starting at \S++|Allocations: [^\n]{1,80}?GC: \d++"
        rb"|during initialization of module \w++)) ++",
        rb"\1\n",
    ),
    (r"(\n└ @ \S++ \S++) ++".encode(), rb"\1\n"),
    (rb"(\n  Got exception outside of a @test) ++", rb"\1\n  "),
    (rb"(\nInternal error: [^\n]{1,200}?(?::|inference of)|\nEncountered unexpected error in runtime:) ++", rb"\1\n"),
    (rb"(\nError in testset [^\n]{1,300}?:) ++(?=(?:Log )?Test Failed at |Error During Test at )", rb"\1\n"),
    (rb"(\n# Error @ \S++) ++", rb"\1\n"),
)
# The frames after a signal or an internal error have no number: "jl_apply at /src/julia.h:2157 [inlined]".
_NATIVE_FRAME = re.compile(
    rb"(?:(?<=\n)| )((?:macro expansion|top-level scope|(?!starting )\S{1,500}+) at [./]\S++(?<=[\do])"
    rb"(?>(?: \[inlined\]| \(unknown line\))?))(?= |\n)"
)
_NATIVE_TRACE = re.compile(
    rb"\n(?:(?:\[\d+\] )?signal [^\n]*+\n+in expression[^\n]*+\n"
    rb"|(?:Internal error: |Encountered unex)[^\n]*+\n)[^\n]*+\n"
)
_THREW = re.compile(rb"(\n  Test threw exception\n  Expression: )([^\n]*+)")
_TOKEN = re.compile(
    rb'#= .{1,500}? =# ?|"(?>(?:[^"\\]|\\.){,9999})"?'
    rb"|\b(?:begin|let|if|do|try|function|quote|end)\b|[][(){}]| ++"
)
# Arrows and mathematical operators are U+2180 to U+22FF.
_OPERATOR = re.compile(r"(?:[-+*/\\^%<>=!&|.:?~]++|isa|in|where|\xe2[\x86-\x8b].) ".encode("latin-1"), re.DOTALL)
_TABLE = re.compile(rb"\n(Test Summary: *+\|(?>(?: ++(?:Pass|Fail|Error|Broken|Total|Time)\b)*))([^\n]*+)")
_ROW = re.compile(rb" ++((?>(?:[^|]|\|(?! ++(?:\d|No tests|None))){1,300})\|)( ++(?:No tests|None))?")
_CELL = re.compile(rb" ++(\d{1,15})(?!\S)")
_TIME = re.compile(rb" ++[\d.hm]++s(?!\S)")


def restore_lines(text: bytes) -> bytes:
    text = _OPENER.sub(lambda found: b"\n" + _INDENTS[(found.lastindex or 1) - 1], b"\n" + text)
    for pattern, replacement in _CLOSERS:
        text = re.sub(pattern, replacement, text)
    text = _NATIVE_TRACE.sub(lambda trace: _NATIVE_FRAME.sub(rb"\n\1", trace[0]).replace(b"\n\n", b"\n"), text)
    text = _THREW.sub(_split_exception, text)
    return _TABLE.sub(_split_rows, text).lstrip(b"\n")


def _split_exception(found: re.Match[bytes]) -> bytes:
    """An expression ends at the first space outside brackets and blocks that no operator or macro accounts for."""
    source = found[2]
    depth, word_start = 0, 0
    for token in _TOKEN.finditer(source):
        if token[0].startswith(b" "):
            joined = _OPERATOR.match(source, word_start) or _OPERATOR.match(source, token.end())
            is_macro = source.startswith(b"@", word_start) and source[token.start() - 1] != ord(")")
            if depth == 0 and not (joined or is_macro or source.startswith(b"do ", token.end())):
                return found[1] + source[: token.start()] + b"\n  " + source[token.end() :]
            word_start = token.end() if depth == 0 else word_start
        elif token[0].startswith(b"#="):
            word_start = token.end() if depth == 0 else word_start
        elif token[0] in (b")", b"]", b"}") or (token[0] == b"end" and source[token.start() - 1] == ord(" ")):
            depth = max(depth - 1, 0)
            word_start = token.start() if depth == 0 else word_start
        elif token[0] != b"end" and not token[0].startswith(b'"'):
            depth += 1
    return found[0]


def _split_rows(found: re.Match[bytes]) -> bytes:
    heading, rest = found[1], found[2]
    columns = len(heading.rpartition(b"|")[2].replace(b"Time", b"").split())
    lines, position = [b"", heading], 0
    while row := _ROW.match(rest, position):
        end = row.end() if row[2] else _last_cell(rest, row.end(), columns)
        if end is None:
            break
        position = time.end() if (time := _TIME.match(rest, end)) else end
        lines.append(rest[row.start(1) : position])
    return b"\n".join([*lines, rest[position:].lstrip()] if rest[position:].strip() else lines)


def _last_cell(text: bytes, position: int, columns: int) -> int | None:
    """The end of a row's total, which is the sum of the cells before it. The next name may start with a number."""
    end, so_far = None, 0
    for _ in range(columns):
        if not (cell := _CELL.match(text, position)):
            break
        position = cell.end()
        end = position if int(cell[1]) == so_far else end
        so_far += int(cell[1])
    return end
