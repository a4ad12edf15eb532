"""Whether noise caused a failure. A rule's words count only where they are part of that failure."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from msgspec import Struct

from rundiff.judge.builtin import RULES
from rundiff.judge.rule import Rule, RuleSet
from rundiff.normalize import fingerprint
from rundiff.run import Cause, Failure, Passage, Role, Run

# Causes that a parser reads from a signal or from the runner's own notice.
_STOPS = {
    Cause.OOM: "A process was killed, as the kernel or the runner does when memory runs out.",
    Cause.TIMEOUT: "The run was stopped at a time limit.",
    Cause.DISK_FULL: "The runner's disk filled up.",
    Cause.ENVIRONMENT: "The runner or its sandbox failed.",
}
# The line tells of an error that was handled, staged or merely expected.
_DISCLAIMED = (
    r"(?i)\bretrying|will retry|tr(?:y|ies) remaining|trying again|fall(?:ing|s)? ?back|ignor(?:ed|ing)\b|continuing"
    r"|\busing (?:the |a )?(?:bundled|cached|vendored|default|local)|simulat|inject|\bmock|\bfake|as expected|skipping"
    r"|\bexpect(?:ed|ing)\b.*\b(?:got|found|but|actual)\b|\bwant(?:ed)?\b.*\bgot\b|\bgot\b.*\b(?:expected|want)"
)
# A line of a diff, or one side of a comparison that a test prints in its own way.
_COMPARED = (
    r"(?i)\s*+(?:[-+<>](?![->]|bash|sh:)|[\d ]*+│[-+]"
    r"|(?:expected|actual|got|want|left|right|found|received)\b[\w ]{0,12}:)"
)
_PRESCRIBED = r"(?i)^[\"'`)\s]*(?:\w+ ){0,2}(?:should|must|ought|is (?:not )?(?:classified|mapped|treated|reported))\b"
_RECOVERED = (
    r"(?i)^(?!.*(?:\bnot\b|n't|\bnever\b|\bfail|\berror))"
    r".*\b(?:connected|reconnected|succeeded|successfully|recovered)\b"
    r"|\bfall(?:ing)? ?back\b|\busing (?:the |a )?(?:bundled|cached|vendored)|\battempt \d+\W+ok\b"
)
# A failure that says only that something else went wrong: a child process, another thread, a download.
_SECOND_HAND = (
    r"(?i)status|success|\bexit|stderr|RecvError|SendError|Disconnected|Any \{|JoinError|ProcessExited|\bchild\b"
    r"|panicked"
    r"|\bfail(?:ed|ure|s)\b|could ?n[o']t|cannot|unable to|did ?n[o']t|\berror\b|\bOs \{|^$|\bdied\b"
)
# Unless it carries an error of its own, as in "failed to parse: ParseIntError { .. }".
_OWN_ERROR = (
    r": (?!(?:Os|Error|Custom|Any|Output|Err|Ok|Some)\b"
    r"|\w*(?:Recv|Send|Join|Exit|Status|Fail|Process))[A-Z]\w+(?: \{|\()"
)
_ANOTHER_PROGRAM = r"^\s*(?:cargo::?warning=)?(?:[\w./+\[\]-]+: (?:\(\d+\)|\w)|[\w.]+(?:Error|Exception)\b|thread ')"
_LOG_LEVEL = r"(?i)^\W*(?:warn(?:ing)?|info|debug|trace|note|attempt|try|case|input|sample)\b"
_MOST_HITS = 8  # of one passage
_EXIT_STATUS = r"Some\(\d+\)|None|ExitStatus.*|true|false"


class Noise(Struct, frozen=True, kw_only=True):
    cause: Cause
    log_line: int
    text: str
    why: str
    certain: bool  # else a rerun is advised


def find_noise(failure: Failure, team: RuleSet) -> Noise | None:
    """The noise that explains `failure`, if any does."""
    found: dict[Role, list[Noise]] = {role: [] for role in Role}
    for passage in failure.passages:
        for role, noise in _hits(passage, team.noise):
            found[role].append(noise)
    compared = {noise.cause for noise in found[Role.VALUE]}
    # A test that expected one error and got another may well have staged the other.
    staged = any(passage.role is Role.VALUE for passage in failure.passages)
    said = [noise for noise in found[Role.MESSAGE] if noise.cause not in compared and not staged]
    printed = [noise for noise in found[Role.OUTPUT] if noise.cause not in compared and _follows(failure, noise)]
    is_bare_check = failure.assertion is not None and failure.assertion.left is None
    printed += [noise for noise in found[Role.CHILD] if is_bare_check or _follows(failure, noise)]
    if failure.cause in _STOPS:
        return next((noise for noise in said + printed if noise.cause is failure.cause), _stop(failure))
    # A port that a server could not bind names the cause better than the refused connection that came of it.
    ranked = [noise for noise in printed if noise.cause is Cause.PORT_IN_USE] + said + printed
    return min(ranked, key=lambda noise: noise.cause is Cause.ENVIRONMENT and not noise.certain, default=None)


def mentions_noise(failure: Failure, team: RuleSet) -> bool:
    """Whether words of noise stand in it, other than in both of the values that it compares."""
    roles = [role for passage in failure.passages for role, _ in _hits(passage, team.noise)]
    return len(roles) == 1 or any(role is not Role.VALUE for role in roles)


class Background:
    """The noise that a run shows too, and survived."""

    def __init__(self, run: Run, team: RuleSet) -> None:
        self._text, self._team = run.text, team
        self._lines: dict[str, frozenset[str]] = {}

    def shows(self, noise: Noise) -> bool:
        fit = _rule_for(noise.text, self._team.noise)
        if fit is None:
            return False
        words = noise.text[fit[1]]
        if words not in self._lines and len(self._lines) < 100:
            self._lines[words] = frozenset(map(_gist, self._lines_with(words.encode())))
        return _gist(noise.text) in self._lines.get(words, ())

    def _lines_with(self, words: bytes) -> Iterator[str]:
        text, position = self._text, 0
        while (at := text.find(words, position)) >= 0:
            position = text.index(b"\n", at) + 1
            yield text[max(text.rfind(b"\n", 0, at) + 1, at - 8000) : min(position, at + 8000)].decode(errors="ignore")


def _gist(line: str) -> str:
    return fingerprint(re.sub(r"^\s*test \S+ \.\.\. (?:ok)?", "", line))


def _stop(failure: Failure) -> Noise:
    certain = failure.cause not in (Cause.OOM, Cause.TIMEOUT)
    return Noise(
        cause=failure.cause, log_line=failure.log_line, text=failure.quote, why=_STOPS[failure.cause], certain=certain
    )


@cache
def _patterns(team: tuple[Rule, ...]) -> list[tuple[Rule, re.Pattern[str]]]:
    """For lines in lower case. `re` searches several times faster when it need not ignore case."""
    lowered = [re.sub(r"(?<!\\)[A-Z]", lambda letter: letter[0].lower(), rule.pattern) for rule in RULES]
    own = [(rule, re.compile(rule.pattern, re.IGNORECASE)) for rule in team]
    return own + list(zip(RULES, map(re.compile, lowered), strict=True))


@lru_cache(maxsize=4096)
def _rule_for(line: str, team: tuple[Rule, ...]) -> tuple[Rule, slice] | None:
    """The first rule that fits `line`, and where."""
    lowered = line.lower()
    for rule, pattern in _patterns(team) if line.strip() else ():
        if (found := pattern.search(lowered)) and not _is_in_a_name(found):
            return rule, slice(*found.span())
    return None


def _is_in_a_name(found: re.Match[str]) -> bool:
    """As in `tests/out-of-memory.rs` or `on_ConnectionRefused`."""
    before, after = found.string[: found.start()], found.string[found.end() :]
    is_joined = before.endswith(("/", "\\", "_")) or re.match(r"[/_]|\.\w+\b(?!\()", after)
    return " " not in found[0] and bool(is_joined)


@lru_cache(maxsize=256)  # a suite's uncaptured output belongs to each of its failures
def _hits(passage: Passage, team: tuple[Rule, ...]) -> tuple[tuple[Role, Noise], ...]:
    """The lines that a rule fits, less those that the passage itself takes back."""
    hits: list[tuple[Role, Noise]] = []
    lines = ["", *passage.text.split("\n"), ""]
    for number, (before, line, after) in enumerate(zip(lines, lines[1:], lines[2:], strict=False), passage.log_line):
        if (fit := _rule_for(line, team)) and not _is_source(before, line, after):
            rule, where = fit
            role = Role.VALUE if re.match(_COMPARED, line) else passage.role
            if role is Role.VALUE or rule in team or not _is_disclaimed(line, where, role):
                certain = not rule.weak and role is Role.MESSAGE and rule.cause not in (Cause.OOM, Cause.TIMEOUT)
                hits.append((role, Noise(cause=rule.cause, log_line=number, text=line, why=rule.why, certain=certain)))
                continue
        if hits and passage.role is not Role.VALUE and re.search(_RECOVERED, line):
            hits = [hit for hit in hits if hit[0] is Role.VALUE]
    return tuple(hits[:_MOST_HITS])


def _is_source(before: str, line: str, after: str) -> bool:
    """As compilers and tracebacks quote it: behind a margin, above a caret, or below its place. Or a stack frame."""
    return bool(
        re.match(r"\s*(?:\d+ +\||at [\w.$<>]+ ?\(.*\)$)", line)
        or re.fullmatch(r"[\s|]*+[~^]++\s*", after)
        or (re.match(r'\s*File ".*", line \d+', before) and not re.match(r"\s*[\w.]+(?:Error|Exception)\b", line))
    )


def _is_disclaimed(line: str, where: slice, role: Role) -> bool:
    # Paths and addresses may hold any word.
    prose = " ".join(word for word in line.split() if "/" not in word and "\\" not in word)
    if "Retry(total=0" in line:  # urllib3's last try, after which pip says only that it found nothing
        return False
    if re.search(_DISCLAIMED, prose) or re.search(_PRESCRIBED, line[where.stop :]):
        return True
    return role is not Role.MESSAGE and bool(re.search(_LOG_LEVEL, line))


def _follows(failure: Failure, noise: Noise) -> bool:
    """Whether the failure can be the consequence of a line that it printed on the way."""
    if failure.cause is Cause.CRASH and noise.cause is not Cause.OOM:
        return False
    assertion = failure.assertion
    if assertion and assertion.left is not None:
        values = (assertion.left, assertion.right or "")
        from_program = bool(re.search(_ANOTHER_PROGRAM, noise.text))
        about_status = bool(re.search(r"(?i)status|exit|stderr|success", assertion.expression or ""))
        if all(re.fullmatch(_EXIT_STATUS, value) for value in values):
            return from_program or about_status
        if noise.text in values:  # the parser found that value unexpected
            return True
        if all(value.isdigit() for value in values):
            return "0" in values and from_program and about_status
        return '""' in values  # a program that failed printed nothing
    words = failure.detail or failure.message
    return bool(re.search(_SECOND_HAND, words.removeprefix("assertion failed: "))) and not re.search(_OWN_ERROR, words)
