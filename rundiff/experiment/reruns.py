"""A second experiment on the same packages, joined to the first as its reruns."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from rundiff.engine import MAX_ATTEMPTS
from rundiff.experiment.pair import Pair
from rundiff.experiment.spool import Spool


def with_reruns(pairs: Iterable[Pair], retried: Iterable[Pair], label: str = "retried") -> Iterator[Pair]:
    """`pairs`, each with its rerun; then the retried pairs that repeat none, as `NAME (label)`."""
    with Spool[Pair]() as reruns:
        for rerun in retried:
            reruns.add(rerun.name, rerun)
        for pair in pairs:
            rerun_of_pair = next(reruns.take(pair.name), None)
            if rerun_of_pair is None:
                yield pair
            elif pair.error and not rerun_of_pair.error:
                yield rerun_of_pair
            elif repeats(rerun_of_pair, pair):
                yield _joined(pair, rerun_of_pair)
            else:
                reruns.add(pair.name, rerun_of_pair)
                yield pair
        for name in reruns.keys():  # noqa: SIM118 (not a dict)
            yield structs.replace(next(reruns.take(name)), name=f"{name} ({label})")


def repeats(rerun: Pair, first: Pair) -> bool:
    """Whether both ran the same source on the same toolchains. A pass on a newer beta is a fix, not a flaky test."""
    facts = (
        (rerun.commit, first.commit),
        (rerun.baseline_toolchain, first.baseline_toolchain),
        (rerun.candidate_toolchain, first.candidate_toolchain),
    )
    agree = all(one == other for one, other in facts if one and other)
    return agree and rerun.name == first.name and not rerun.error and not first.error


def _joined(first: Pair, rerun: Pair) -> Pair:
    return structs.replace(
        first,
        baselines=(first.baselines + rerun.baselines)[:MAX_ATTEMPTS],
        candidates=(first.candidates + rerun.candidates)[:MAX_ATTEMPTS],
    )
