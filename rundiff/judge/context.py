"""What the judge may know beyond the logs."""

from msgspec import Struct

from rundiff.judge.rule import RuleSet


class KnownFlaky(Struct, frozen=True, kw_only=True):
    """A test of this package that has both passed and failed on one toolchain and the same source."""

    suite: str | None
    test: str
    fingerprints: frozenset[str]  # of the failures seen; one that is not among them is never dismissed
    citation: str  # where it was seen, for the reader: "comparisons 1a2b and 3c4d, on 1.95.0"


class Context(Struct, frozen=True, kw_only=True):
    rules: RuleSet = RuleSet()  # a team's own, which add to the built-in ones
    known_flaky: tuple[KnownFlaky, ...] = ()
    # The runner's own result for each attempt, where it is known: "build-fail:oom", "kill:time_limit".
    baseline_results: tuple[str | None, ...] = ()
    candidate_results: tuple[str | None, ...] = ()
    # These replace what the logs say.
    package: str | None = None
    baseline_toolchain: str | None = None
    candidate_toolchain: str | None = None
