"""Which failures are the same on both sides."""

import re
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence

from rundiff.diff.diagnostics import match_diagnostics
from rundiff.diff.matching import Matching
from rundiff.diff.reach import UNRESOLVED, Reach, suite_of
from rundiff.normalize import alike, fingerprint, items, normalize_file, normalize_test, quoted_source
from rundiff.run import Cause, Failure, Phase, Run

_BOILERPLATE = r"^called `Result::unwrap\(\)` on an `Err` value"
_MOST_COMPARED = 50  # failures that have no key are compared two by two


def match_failures(old: Run, new: Run) -> Matching[Failure]:
    """Pairs the failures. One may pair with several, as the same error does at another place."""
    matching = Matching(old.failures, new.failures, line=_line)
    if not matching.old or not matching.new:
        return matching
    parts = (
        _match_errors([f for f in old.failures if _has_source(f)], [f for f in new.failures if _has_source(f)]),
        _match_tests(old, new),
        _match_others(old, new),
    )
    matching.pairs = list({(id(one), id(other)): (one, other) for pairs in parts for one, other in pairs}.values())
    paired_old, paired_new = {id(f) for f, _ in matching.pairs}, {id(f) for _, f in matching.pairs}
    matching.old = [failure for failure in old.failures if id(failure) not in paired_old]
    matching.new = [failure for failure in new.failures if id(failure) not in paired_new]
    return matching


def fails_otherwise(old: Failure, new: Failure) -> bool:
    """Whether a test that fails on both sides fails for another reason, and not just with other values."""
    if not old.message or not new.message:
        return False
    if old.cause is not new.cause:
        return True
    if old.site or new.site or (old.detail and new.detail):  # the same check, or the same set's exception
        return _exception_type(old) != _exception_type(new) and not alike(old.message, new.message)
    if not old.file and not new.file:  # as a doctest that does not compile, which each compiler words its own way
        return old.message.startswith("error") != new.message.startswith("error")
    files = normalize_file(old.file), normalize_file(new.file)
    # Doctests share names and lines, so one place may hold two different ones.
    is_doctest = new.test is not None and _name(new) != new.test.name
    if ((files[0], old.line) == (files[1], new.line) and not (is_doctest and new.assertion)) or all(
        (file or "").startswith("library/") for file in files
    ):
        return False
    if old.assertion and new.assertion and old.assertion.left is not None and new.assertion.left is not None:
        values = (old.assertion.left, old.assertion.right), (new.assertion.left, new.assertion.right)
        return not any(_same_value(one or "", other or "") for one, other in zip(*values, strict=True))
    if old.assertion and new.assertion and old.assertion.left is None and new.assertion.left is None:
        return "".join(old.message.split()) != "".join(new.message.split())
    return not alike(*(re.sub(_BOILERPLATE, "", failure.message) for failure in (old, new)))


def _exception_type(failure: Failure) -> str | None:
    return failure.detail and re.split(r"\W", failure.detail)[0]


def _same_value(one: str, other: str) -> bool:
    return one == other or (len(one) > 8 and fingerprint(one) == fingerprint(other))


def _line(failure: Failure) -> int | None:
    name = failure.test.name if failure.test else ""
    number = name.rpartition("(line ")[2].removesuffix(")")
    return int(number) if number != name and number.isdecimal() and len(number) < 10 else failure.line


def _has_source(failure: Failure) -> bool:
    diagnostic = failure.diagnostic
    return bool(diagnostic and diagnostic.column and failure.cause is Cause.COMPILE_ERROR and not failure.detail)


def _is_test(failure: Failure) -> bool:
    return failure.test is not None and failure.phase is Phase.TEST


def _match_errors(old: list[Failure], new: list[Failure]) -> list[tuple[Failure, Failure]]:
    sides = [{id(f.diagnostic): f for f in side} for side in (old, new)]
    matching = match_diagnostics(*([f.diagnostic for f in side if f.diagnostic] for side in (old, new)))
    pairs = [(sides[0][id(one)], sides[1][id(other)]) for one, other in matching.pairs]
    if matching.new:
        pairs += _again((sides[1][id(diagnostic)] for diagnostic in matching.new), old)
    if matching.old:
        pairs += [(one, other) for other, one in _again((sides[0][id(diagnostic)] for diagnostic in matching.old), new)]
    return pairs


def _subjects(failure: Failure, lines: Container[int | None] | None = None) -> Iterable[Hashable]:
    """An error with the same code about the same item is one failure; so is one that points into the same lines."""
    assert failure.diagnostic
    code, named = failure.diagnostic.code, items(failure.message)
    if named:
        kind = "unresolved" if code in UNRESOLVED else code or failure.message
        yield failure.in_dependency and failure.package, kind, named
    if code and code != "E0308":
        for number, source in quoted_source(failure.diagnostic).items():
            if lines is None or number in lines:
                yield normalize_file(failure.file), code, number, source


def _again(failures: Iterable[Failure], known: list[Failure]) -> Iterable[tuple[Failure, Failure]]:
    """Each of `failures` that is one of `known` at a further place, behind that one."""
    by_subject = {subject: failure for failure in known for subject in _subjects(failure)}
    for failure in failures:
        if same := next(filter(None, map(by_subject.get, _subjects(failure, lines=[failure.line]))), None):
            yield same, failure


def _match_tests(old: Run, new: Run) -> list[tuple[Failure, Failure]]:
    matching = Matching(filter(_is_test, old.failures), filter(_is_test, new.failures), line=_line)
    matching.by(
        lambda f: (suite_of(f), _name(f), f.site, f.message),
        lambda f: (suite_of(f), _name(f), f.site, fingerprint(f.message)),
        lambda f: (suite_of(f), _name(f), f.site),
        lambda f: (_name(f), f.site) if f.site else None,  # Julia names the outer set only in a closing table
        lambda f: (_name(f), normalize_file(f.file), f.line) if f.site else None,
    )
    if not matching.old or not matching.new:
        return matching.pairs
    # What follows is for a test that goes by another name, and so has no result on the other side.
    sides = (matching.old, Reach(new, old)), (matching.new, Reach(old, new))
    unknown = {id(f) for side, reach in sides for f in side if f.test and not reach.cleared(f)}
    on_both = {suite.name for suite in old.suites} & {suite.name for suite in new.suites}
    matching.by(lambda f: (_name(f), f.site) if id(f) in unknown and suite_of(f) not in on_both else None)
    vanished = {id(f) for side, reach in sides for f in side if id(f) in unknown and reach.covered(f)}
    matching.by(lambda f: (f.site, f.message) if f.message and id(f) in vanished else None)
    # A test set can fail at one place several times, in a loop.
    firsts = {_place(new_one): old_one for old_one, new_one in matching.pairs if new_one.site}
    lasts = {_place(old_one): new_one for old_one, new_one in matching.pairs if old_one.site}
    more = [(firsts[_place(f)], f) for f in matching.new if _place(f) in firsts]
    fewer = [(f, lasts[_place(f)]) for f in matching.old if _place(f) in lasts]
    return matching.pairs + more + fewer


def _place(failure: Failure) -> Hashable:
    return _name(failure), failure.file, failure.line, failure.site


def _name(failure: Failure) -> str:
    return normalize_test(failure.test.name) if failure.test else ""


def _match_others(old: Run, new: Run) -> list[tuple[Failure, Failure]]:
    """Failures with neither a line of source nor a test; and deaths, whose test is not always known."""
    olds, news = ([f for f in run.failures if _is_other(f)] for run in (old, new))
    matching = Matching(olds, news, line=_line).by(lambda f: (_kind(f), _name(f), f.message, f.detail))
    by_kind = defaultdict(list)
    for failure in olds:
        by_kind[_kind(failure)].append(failure)
    passed_before = Reach(old, new)
    for failure in matching.new:
        if failure.test and failure.cause is Cause.CRASH and passed_before.cleared(failure):
            continue
        if same := next((f for f in by_kind[_kind(failure)][:_MOST_COMPARED] if _is_same(f, failure)), None):
            matching.pairs.append((same, failure))
    return matching.pairs


def _is_other(failure: Failure) -> bool:
    if _has_source(failure):
        return bool(failure.file and failure.file.endswith(".toml"))
    return not _is_test(failure) or failure.cause in (Cause.CRASH, Cause.OOM, Cause.TIMEOUT)


def _kind(failure: Failure) -> Hashable:
    owner = failure.in_dependency and failure.cause is Cause.COMPILE_ERROR and failure.package
    return failure.cause, failure.phase, owner


def _is_same(old: Failure, new: Failure) -> bool:
    if new.cause in (Cause.OOM, Cause.TIMEOUT):
        return not (old.test and new.test) or _name(old) == _name(new)
    if new.cause is Cause.CRASH:
        same_suite = suite_of(old) == suite_of(new) or None in (suite_of(old), suite_of(new))
        same_test = old.test is not None and _name(old) == _name(new)
        # Old toolchains abort without a word where new ones say why.
        silent = [failure.message for failure in (old, new) if "died (" in failure.message]
        same_abort = len(silent) == 1 and "SIGABRT" in silent[0]
        return same_suite and (same_test or same_abort or alike(old.detail or old.message, new.detail or new.message))
    if old.panic and new.panic:
        places = ((panic.place or "").partition(":")[0] for panic in (old.panic, new.panic))
        return alike(old.message, new.message) or (len(set(places)) == 1 and old.panic.query == new.panic.query)
    if new.phase is Phase.TEST and suite_of(old) != suite_of(new) and None not in (suite_of(old), suite_of(new)):
        return False
    return _same_words(old, new)


def _same_words(old: Failure, new: Failure) -> bool:
    if old.line and new.line and old.detail and new.detail:  # an exception, which comes free of rewording
        same_place = (normalize_file(old.file), old.line) == (normalize_file(new.file), new.line)
        return old.detail == new.detail or (same_place and alike(old.detail, new.detail))
    if old.message == new.message and _lists_items(old) and _lists_items(new):
        return _is_among(items(new.detail or ""), items(old.detail or ""))
    if old.message == new.message and (old.detail or "").isdecimal() and (new.detail or "").isdecimal():
        return int(new.detail or 0) <= int(old.detail or 0)  # how many unnamed tests failed
    if old.message == new.message:
        return alike(old.detail or "", new.detail or "")
    texts = [f"{failure.message} {failure.detail or ''}" for failure in (old, new)]
    named = [{*items(text), *re.findall(r"\b[\w-]+\.rs\b", text)} for text in texts]
    return bool(named[0] & named[1]) if all(named) else alike(*texts)


def _lists_items(failure: Failure) -> bool:
    return (failure.detail or "").startswith("missing `")


def _is_among(new: Sequence[str], old: Sequence[str]) -> bool:
    """Linkers stop at different numbers of errors, so a longer list may be the same failure."""
    return set(new) <= set(old) or (len(old) >= 10 and not set(new).isdisjoint(old))
