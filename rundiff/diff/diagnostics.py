"""Which diagnostics are the same on both sides: a compiler rewords and recodes, and an edit moves lines."""

from collections.abc import Hashable, Sequence
from functools import cached_property

from rundiff.diff.matching import Key, Matching
from rundiff.normalize import items, normalize_file, normalize_line, source_line
from rundiff.run import Diagnostic, Level


class _Identity:
    """A diagnostic's keys, each worked out only if stricter ones leave it unpaired."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic
        self.place = diagnostic.level, normalize_file(diagnostic.file)

    @cached_property
    def message(self) -> str:
        return normalize_line(self.diagnostic.message)

    @cached_property
    def source(self) -> str | None:
        return source_line(self.diagnostic)

    @cached_property
    def items(self) -> tuple[str, ...]:
        return items(self.message)

    def moved(self) -> Hashable:
        return self.place, self.message, self.source

    def reworded(self) -> Hashable | None:
        return (self.place, self.source, self.diagnostic.code) if self.source and self.diagnostic.code else None

    def recoded(self) -> Hashable | None:
        return (self.place, self.source, self.items[0]) if self.source and self.items else None

    def same_spot(self) -> Hashable | None:
        diagnostic = self.diagnostic
        return (self.place, self.source, diagnostic.line, diagnostic.column) if diagnostic.line else None

    def edited(self) -> Hashable | None:
        """Its line of source changed. A message that names nothing must then have stayed on its line."""
        return self.place, self.message, None if self.items else self.diagnostic.line

    def respanned(self) -> Hashable | None:
        code = self.diagnostic.code
        return (self.place, code, self.items) if code and self.items else None


def match_diagnostics(old: Sequence[Diagnostic], new: Sequence[Diagnostic]) -> Matching[Diagnostic]:
    # Most are printed alike to the letter, and need no closer look.
    matching = Matching(old, new, line=lambda diagnostic: diagnostic.line).by(_verbatim(old, new))
    if not matching.old or not matching.new:
        return matching
    rest = Matching(map(_Identity, matching.old), map(_Identity, matching.new), lambda each: each.diagnostic.line)
    rest.by(_Identity.moved, _Identity.reworded, _Identity.recoded, _Identity.same_spot)
    rest.by(_Identity.edited, _Identity.respanned)
    if rest.old and rest.new:
        on_both = _files(old) & _files(new)
        rest.by(lambda each: _renamed(each) if each.place[1] not in on_both else None)
    matching.pairs += [(one.diagnostic, other.diagnostic) for one, other in rest.pairs]
    matching.old, matching.new = ([each.diagnostic for each in side] for side in (rest.old, rest.new))
    return matching


def _verbatim(old: Sequence[Diagnostic], new: Sequence[Diagnostic]) -> Key[Diagnostic]:
    """A key for the messages that stand at the very same places on both sides."""
    texts = [{diagnostic.text for diagnostic in side} for side in (old, new)]
    moved = {
        (d.file, d.message) for side in (old, new) for d in side if d.text not in texts[0] or d.text not in texts[1]
    }
    return lambda diagnostic: None if (diagnostic.file, diagnostic.message) in moved else diagnostic.text


def _files(diagnostics: Sequence[Diagnostic]) -> set[str | None]:
    return {normalize_file(file) for file in {diagnostic.file for diagnostic in diagnostics}}


def _renamed(each: _Identity) -> Hashable | None:
    owner = each.diagnostic.package if each.diagnostic.level is not Level.WARNING else None
    return (each.place[0], owner, each.message, each.source) if each.source or each.items else None
