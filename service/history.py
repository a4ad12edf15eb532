"""What a project's earlier runs say about flaky tests."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from rundiff.experiment import history
from rundiff.judge.context import KnownFlaky
from rundiff.judge.history import Observation, observe
from rundiff.judge.rule import RuleSet
from rundiff.report import Report, Side
from rundiff.run import Run
from service.store.compression import compress, decompress
from service.store.database import upsert
from service.store.tables import sightings

_REMEMBERED = 200  # comparisons of one package
_MAX_PACKAGE = 200  # characters: PostgreSQL limits the size of an index entry


class _Trial(Struct, frozen=True):
    toolchain: str
    source: str
    observations: list[Observation]


def record(
    report: Report, runs: Mapping[Side, Sequence[Run]], metadata: Mapping[str, object], rules: RuleSet
) -> bytes | None:
    """What is worth keeping of a comparison's runs, if anything is."""
    trials = [
        _Trial(*footing, observations)
        for side, attempts in runs.items()
        for footing, run in history.footings(report, side, attempts, metadata)
        if (observations := observe(run, rules))
    ]
    return compress(msgspec.json.encode(trials)) if trials else None


def save(connection: Connection, records: Sequence[tuple[str, str, str, bytes]]) -> None:
    """Each is a comparison's id, its project, its package and its `record`, which replaces any earlier one."""
    if not records:
        return
    statement = upsert(connection, sightings)
    newer = {"package": statement.excluded.package, "data": statement.excluded.data}
    rows = [
        {"comparison_id": id, "project": project, "package": package[:_MAX_PACKAGE], "data": data}
        for id, project, package, data in records
    ]
    connection.execute(statement.on_conflict_do_update(index_elements=[sightings.c.comparison_id], set_=newer), rows)


def known_flaky(
    connection: Connection, project: str, package: str, tests: set[str], other_than: str
) -> tuple[KnownFlaky, ...]:
    """Those of `tests` that the package's other comparisons show to be flaky."""
    query = (
        select(sightings.c.comparison_id, sightings.c.data)
        .filter_by(project=project, package=package[:_MAX_PACKAGE])
        .where(sightings.c.comparison_id != other_than)
        .order_by(sightings.c.comparison_id.desc())
        .limit(_REMEMBERED)
    )
    rows = reversed(connection.execute(query).all())
    return history.known_flaky(sighting for id, data in rows for sighting in _sightings(id, data, tests))


def _sightings(id: str, data: bytes, tests: set[str]) -> Iterator[history.Sighting]:
    for trial in msgspec.json.decode(decompress(data), type=list[_Trial]):
        for seen in trial.observations:
            if seen.test in tests:
                yield history.Sighting(
                    toolchain=trial.toolchain,
                    source=trial.source,
                    suite=seen.suite,
                    test=seen.test,
                    fingerprint=seen.fingerprint,
                    comparison=id,
                )
