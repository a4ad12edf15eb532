"""From the rulings on each failure to one verdict."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from msgspec import Struct
from msgspec.structs import replace

from rundiff.diff.changes import dependency_changes, diagnostic_changes, test_changes
from rundiff.judge.attempts import Attempt
from rundiff.judge.completeness import kept_from_finishing, lacks_result, unless_cut
from rundiff.judge.context import Context
from rundiff.judge.describe import title
from rundiff.judge.findings import Folded, finding, gone_failures, new_failures
from rundiff.judge.ruling import Ruling
from rundiff.judge.runner_results import with_result
from rundiff.normalize import normalize_file
from rundiff.plural import counted
from rundiff.report import Confidence, DependencyChange, Evidence, Report, Verdict
from rundiff.run import Cause, Outcome, Phase, Run, RunSummary


class _Decision(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    summary: str
    cause: Cause | None = None
    confidence: Confidence
    rerun_advised: bool = False
    evidence: tuple[Evidence, ...] = ()


def judge(baselines: Sequence[Run], candidates: Sequence[Run], context: Context) -> Report:
    """Compare the attempts of two sides. Each side has at least one."""
    olds = _prepared(baselines, context.baseline_results, context.package, context.baseline_toolchain)
    news = _prepared(candidates, context.candidate_results, context.package, context.candidate_toolchain)
    seen = [*olds.values(), *news.values()]
    before = [Attempt(run, "baseline", number, context.rules) for number, run in olds.items()]
    after = [Attempt(unless_cut(run, seen), "candidate", number, context.rules) for number, run in news.items()]
    baseline, candidate = before[0].run, after[0].run

    rulings = new_failures(after, before, context)
    changed = dependency_changes(baseline, candidate)
    decision = (
        _regression(rulings, before, changed)
        or _inconclusive(before, after, rulings)
        or _spurious(rulings)
        or _fix(gone_failures(before, after, context), after)
        or _unchanged(_first_with_outcome(before), _first_with_outcome(after))
    )
    dismissed = decision.verdict is Verdict.SPURIOUS_REGRESSION
    unfinished = all(kept_from_finishing(each, before[0], dismissed) for each in after)
    blown_up = decision.verdict is Verdict.GENUINE_REGRESSION and decision.cause in (Cause.OOM, Cause.TIMEOUT)
    untested = decision.verdict is Verdict.INCONCLUSIVE or (unfinished and not blown_up)
    failures = before[0].view_of(after[0]).matching
    return Report(
        verdict=decision.verdict,
        cause=decision.cause,
        summary=decision.summary,
        confidence=decision.confidence,
        rerun_advised=decision.rerun_advised or (untested and decision.verdict is not Verdict.GENUINE_REGRESSION),
        untested=untested,
        warnings=tuple(_warnings(baselines, candidates)),
        baseline=_summary(baseline),
        candidate=_summary(candidate),
        diagnostics=diagnostic_changes(baseline, candidate, failures),
        tests=test_changes(baseline, candidate, failures),
        dependency_changes=changed,
        findings=tuple(finding(ruling, folded) for ruling, folded in rulings),
        evidence=decision.evidence,
    )


def _prepared(
    runs: Sequence[Run], results: Sequence[str | None], package: str | None, toolchain: str | None
) -> dict[int, Run]:
    """A side's attempts by number, with what the caller knows of them."""
    return {
        number: replace(with_result(run, result), package=package or run.package, toolchain=toolchain or run.toolchain)
        for number, (run, result) in enumerate(zip_longest(runs, results[: len(runs)]), 1)
        if not _differs(run, runs[0])
    }


def _differs(rerun: Run, first: Run) -> str | None:
    """What makes it no rerun. A pass of another version, or on another toolchain, shows no flakiness."""
    for field in ("toolchain",) if _are_related(rerun, first) else ("toolchain", "package", "version"):
        ours, theirs = getattr(rerun, field), getattr(first, field)
        if ours and theirs and ours != theirs:
            return f"its {field} is {ours}, not {theirs}"
    return None


def _are_related(one: Run, other: Run) -> bool:
    """Whether one built the other's package, as when they stop at different members of a workspace."""
    return one.package in other.dependencies or other.package in one.dependencies


def _regression(
    rulings: list[Folded], before: list[Attempt], changed: tuple[DependencyChange, ...]
) -> _Decision | None:
    genuine = [ruling for ruling, _ in rulings if ruling.genuine]
    if not genuine or (genuine[0].unseen and all(each.run.outcome is Outcome.UNKNOWN for each in before)):
        return None
    ruling, failure = genuine[0], genuine[0].failure
    owner = " ".join(filter(None, (failure.package, failure.version)))
    where = f" in the dependency {owner}" if failure.in_dependency else ""
    if failure.diagnostic and failure.file and failure.line and not where:
        where = f" at {normalize_file(failure.file)}:{failure.line}"
    more = f", and {counted(len(genuine) - 1, 'more new failure')}" if len(genuine) > 1 else ""
    sentences = [f"{_capitalised(ruling)}{where}{more}; the baseline {before[0].run.ending}.", ruling.reason]
    if changed:
        first = next((change for change in changed if change.name == failure.package), changed[0])
        versions = f"{first.name} {'/'.join(first.baseline)} and {'/'.join(first.candidate)}"
        others = f", and {len(changed) - 1} more" if len(changed) > 1 else ""
        sentences.append(
            f"The sides resolved different dependencies ({versions}{others}), so the toolchain may be innocent."
        )
    return _Decision(
        verdict=Verdict.GENUINE_REGRESSION,
        cause=ruling.cause,
        summary=" ".join(filter(None, sentences)),
        confidence=ruling.confidence,
        rerun_advised=ruling.rerun_advised,
    )


def _capitalised(ruling: Ruling) -> str:
    """The title as the start of a sentence. A test's or a lint's name stays as it is."""
    words = title(ruling.failure).rstrip(".")
    if ruling.failure.test and not ruling.failure.panic:
        return f"Test {words}"
    return words[:1].upper() + words[1:] if words.partition(" ")[0].isalpha() else words


def _inconclusive(before: list[Attempt], after: list[Attempt], rulings: list[Folded]) -> _Decision | None:
    for side, others in ((after, before), (before, after)):
        # Noise on the candidate is noise whatever the baseline did.
        if side is before and rulings and not rulings[0][0].genuine:
            continue
        if all(lacks_result(attempt, others) for attempt in side):
            attempt, run = side[0], side[0].run
            ending = "is cut off after its first failures" if run.failures else run.ending
            summary = f"The {attempt.side} {ending}, so the logs cannot say whether anything broke."
            return _Decision(
                verdict=Verdict.INCONCLUSIVE,
                summary=summary,
                confidence=Confidence.HIGH if run.outcome is Outcome.UNKNOWN and not rulings else Confidence.MEDIUM,
                rerun_advised=True,
                evidence=(attempt.evidence(run.last_line, attempt.quote(run.last_line), "The log ends here."),),
            )
    return None


def _spurious(rulings: list[Folded]) -> _Decision | None:
    if not rulings:
        return None
    ruling = rulings[0][0]
    more = f" Noise or chance explains {counted(len(rulings) - 1, 'more new failure')} too." if len(rulings) > 1 else ""
    return _Decision(
        verdict=Verdict.SPURIOUS_REGRESSION,
        cause=ruling.cause,
        summary=f"{_capitalised(ruling)}. {ruling.reason}{more}",
        confidence=max((each.confidence for each, _ in rulings), key=tuple(Confidence).index),
        rerun_advised=any(each.rerun_advised for each, _ in rulings),
    )


def _fix(gone: list[Folded], after: list[Attempt]) -> _Decision | None:
    if not gone:
        return None
    ruling, candidate = gone[0][0], _first_with_outcome(after).run
    if ruling.genuine:
        failure = ruling.failure
        real = sum(each.genuine for each, _ in gone)
        more = f", and {counted(real - 1, 'more failure')}" if real > 1 else ""
        return _Decision(
            verdict=Verdict.FIXED,
            cause=ruling.cause,
            summary=f"Gone since the baseline: {title(failure).rstrip('.')}{more}. The candidate {candidate.ending}.",
            confidence=Confidence.MEDIUM if candidate.failures else ruling.confidence,
            evidence=(ruling.attempt.evidence(failure.log_line, failure.quote, "The candidate got through this."),),
        )
    if candidate.failures:
        return None
    return _Decision(
        verdict=Verdict.SPURIOUS_FIX,
        cause=ruling.cause,
        summary=f"Only the baseline failed. {ruling.reason} The candidate {candidate.ending}.",
        confidence=ruling.confidence,
        evidence=ruling.evidence,
    )


def _first_with_outcome(side: list[Attempt]) -> Attempt:
    return next((each for each in side if each.run.outcome is not Outcome.UNKNOWN), side[0])


def _unchanged(before: Attempt, after: Attempt) -> _Decision:
    baseline, candidate = before.run, after.run
    pairs = before.view_of(after).matching.pairs
    if not pairs:
        summary = f"The baseline {baseline.ending}, and the candidate {candidate.ending}."
        if baseline.failures:
            summary += " What failed on the baseline was removed, ignored or not reached, so nothing is fixed."
        confidence = Confidence.MEDIUM if baseline.failures else Confidence.HIGH
        return _Decision(verdict=Verdict.UNCHANGED, summary=summary, confidence=confidence)
    old, new = pairs[0]
    more = f", and {counted(len(pairs) - 1, 'more failure')}" if len(pairs) > 1 else ""
    # A log with only cargo's stderr shows that tests failed, but not which.
    is_whole = not candidate.truncated and (new.phase is Phase.BUILD or new.test is not None)
    verbatim = is_whole and all(one.message == other.message for one, other in pairs)
    how = "fail in the same way" if before.view_of(after).repeats(new) else "fail at the same place"
    how = "pass, with the same error" if candidate.outcome is Outcome.PASSED else how
    return _Decision(
        verdict=Verdict.UNCHANGED,
        summary=f"Both sides {how}: {title(new).rstrip('.')}{more}.",
        confidence=Confidence.HIGH if verbatim else Confidence.MEDIUM,
        evidence=(
            before.evidence(old.log_line, old.quote, "The baseline fails here."),
            after.evidence(new.log_line, new.quote, "So does the candidate."),
        ),
    )


def _warnings(baselines: Sequence[Run], candidates: Sequence[Run]) -> Iterator[str]:
    baseline, candidate = baselines[0], candidates[0]
    packages = baseline.package, candidate.package
    if all(packages) and packages[0] != packages[1] and not _are_related(baseline, candidate):
        yield "The logs are of two different packages: {} and {}.".format(*packages)
    if jobs := dict.fromkeys(filter(None, (baseline.job, candidate.job))):
        yield f"Of several jobs, only {' and '.join(map(repr, jobs))} {'was' if len(jobs) == 1 else 'were'} read."
    for side, (first, *reruns) in (("baseline", baselines), ("candidate", candidates)):
        if first.truncated and first.outcome is not Outcome.UNKNOWN:
            yield f"The {side}'s log is cut short, and may hide further failures."
        for number, rerun in enumerate(reruns, 2):
            if difference := _differs(rerun, first):
                yield f"Attempt {number} of the {side} was left out: {difference}."


def _summary(run: Run) -> RunSummary:
    return RunSummary(**{field: getattr(run, field) for field in RunSummary.__struct_fields__})
