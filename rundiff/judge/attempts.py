"""The attempts of both sides, and what each shows about a failure of another."""

import re
from functools import cached_property
from itertools import islice

from rundiff.diff.failures import fails_otherwise, match_failures
from rundiff.diff.matching import Matching
from rundiff.diff.reach import Reach
from rundiff.judge.noise import Background, Noise, find_noise
from rundiff.judge.rule import RuleSet
from rundiff.log import line_at
from rundiff.report import Evidence, Side
from rundiff.run import Cause, Failure, Run


class Attempt:
    def __init__(self, run: Run, side: Side, number: int, rules: RuleSet) -> None:
        self.run, self.side, self.number, self.rules = run, side, number, rules
        self._views: dict[int, View] = {}
        self._lines: dict[int, str] = {}
        self._noise: dict[int, Noise | None] = {}

    def noise(self, failure: Failure) -> Noise | None:
        if id(failure) not in self._noise:
            self._noise[id(failure)] = find_noise(failure, self.rules)
        return self._noise[id(failure)]

    @cached_property
    def noise_by_cause(self) -> dict[Cause, Noise]:
        found = filter(None, map(self.noise, reversed(self.run.failures)))
        return {noise.cause: noise for noise in found}

    def view_of(self, other: "Attempt") -> "View":
        """What this attempt shows about the failures of `other`."""
        if id(other) not in self._views:
            self._views[id(other)] = View(self, other)
        return self._views[id(other)]

    def evidence(self, line: int, text: str, why: str) -> Evidence:
        return Evidence(side=self.side, attempt=self.number, line=line, text=text, why=why)

    @cached_property
    def background(self) -> Background:
        return Background(self.run, self.rules)

    def quote(self, line: int) -> str:
        """A line of the log. Each costs a pass over it, so ask for few."""
        if line not in self._lines:
            found = next(islice(re.finditer(b"\n", self.run.text), max(line - 1, 0), None), None)
            self._lines[line] = line_at(self.run.text, found.start()) if found else ""
        return self._lines[line]


class View(Reach):
    def __init__(self, attempt: Attempt, other: Attempt) -> None:
        super().__init__(attempt.run, other.run)
        self._attempt, self._other_attempt = attempt, other

    @cached_property
    def matching(self) -> Matching[Failure]:
        """This attempt's failures are the old ones."""
        return match_failures(self.run, self._other_attempt.run)

    @cached_property
    def _counterparts(self) -> dict[int, Failure]:
        return {id(theirs): ours for ours, theirs in self.matching.pairs}

    def counterpart(self, failure: Failure) -> Failure | None:
        """This attempt's failure of the same test, or its instance of the same error."""
        return self._counterparts.get(id(failure))

    def repeats(self, failure: Failure) -> bool:
        """Whether this attempt fails in the same way."""
        ours = self.counterpart(failure)
        if ours is None or (ours.test and failure.test and fails_otherwise(ours, failure)):
            return False
        return (self._attempt.noise(ours) is None) == (self._other_attempt.noise(failure) is None)
