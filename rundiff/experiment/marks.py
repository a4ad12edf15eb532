"""What a triager has decided, and the file that carries it from one experiment to the next."""

import re
from enum import StrEnum
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from rundiff.errors import RundiffError
from rundiff.experiment.entry import Entry
from rundiff.report import Verdict

_LINK = re.compile(r"https?://[^\s<>\x00-\x1f\x7f-\x9f]+")


class MarksError(RundiffError):
    """A marks file with a mistake in it."""


class MarkKind(StrEnum):
    KNOWN = "known"
    EXPECTED = "expected"
    NOISE = "noise"


class Mark(Struct, frozen=True, kw_only=True):
    """A root cause that needs no more triage. Raises `ValueError` for a missing or wrong link."""

    root_cause: str  # a group's id
    kind: MarkKind
    link: str | None = None
    note: str | None = None

    def __post_init__(self) -> None:
        if self.link is None and self.kind == MarkKind.KNOWN:
            raise ValueError("a known cause needs the link to its bug report")
        if self.link is not None and not _LINK.fullmatch(self.link):
            raise ValueError("the link must be an http or https URL")


class Override(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A triager's verdict on one pair."""

    name: str
    verdict: Verdict
    root_cause: str | None = None  # if set, the override lapses when the pair fails in another way
    note: str | None = None

    def applied_to(self, entry: Entry) -> Entry:
        return structs.replace(entry, override=self.verdict) if self.root_cause in (None, entry.root_cause) else entry


class Marks(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    marks: tuple[Mark, ...] = ()
    overrides: tuple[Override, ...] = ()


def load_marks(path: Path) -> Marks:
    """Read a TOML file, or a JSON file if its name says so."""
    decode = msgspec.json.decode if path.suffix == ".json" else msgspec.toml.decode
    try:
        return decode(path.read_bytes(), type=Marks)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise MarksError(f"{path}: {error}") from error
