"""What a project's triagers have decided: marks on root causes, and overrides of verdicts."""

from collections.abc import Mapping
from typing import TypeVar

import msgspec
from sqlalchemy import Connection, Table, delete, select, update

from rundiff.experiment.marks import Mark, MarkKind, Marks, Override
from rundiff.normalize import fingerprint
from rundiff.render.plain import printable
from rundiff.report import Report, Verdict
from service import comparisons
from service.backend import Backend
from service.comparisons import Comparison
from service.errors import ConflictError, RefusalError
from service.store import tables
from service.store.compression import decompress
from service.store.database import plain, upsert

MAX_ROOT_CAUSE = 100

R = TypeVar("R", Mark, Override)


def marks(backend: Backend, project: str) -> Marks:
    """In the shape that `rundiff batch` reads from a file."""
    with backend.database.read() as connection:
        return Marks(
            marks=_stored(connection, tables.marks, Mark, project),
            overrides=_stored(connection, tables.overrides, Override, project),
        )


def set_mark(
    backend: Backend, project: str, root_cause: str, kind: MarkKind, *, link: str | None = None, note: str | None = None
) -> Mark:
    """The mark holds in all of the project's experiments, past and future."""
    if len(root_cause) > MAX_ROOT_CAUSE or not root_cause.isprintable():
        raise RefusalError("this is not the id of a root cause", "root_cause")
    try:
        mark = Mark(root_cause=root_cause, kind=kind, link=link, note=note and printable(note))
    except ValueError as error:
        raise RefusalError(str(error), "link") from None
    with backend.database.write() as connection:
        _put(connection, tables.marks, project, mark)
    return mark


def clear_mark(backend: Backend, project: str, root_cause: str) -> None:
    with backend.database.write() as connection:
        connection.execute(delete(tables.marks).filter_by(project=project, root_cause=printable(root_cause)))


def overrule(backend: Backend, project: str, id: str, verdict: Verdict | None, note: str | None = None) -> Comparison:
    """Set a person's verdict beside the report's, or with None take it away."""
    note = printable(note) if note and verdict else None
    with backend.database.write() as connection:
        row = comparisons.lock(connection, project, id)
        if verdict and not row["revision"] and row["status"] != comparisons.Status.FAILED:
            raise ConflictError("there is no verdict to overrule yet")
        connection.execute(update(tables.comparisons).filter_by(id=id).values(override=verdict, override_note=note))
        if row["experiment_id"] and row["root_cause"]:
            if verdict:
                override = Override(name=row["name"], root_cause=row["root_cause"], verdict=verdict, note=note)
                seen = genuine_failures(_report(connection, id, row["revision"]))
                _put(connection, tables.overrides, project, override, failures=sorted(seen))
            else:
                connection.execute(delete(tables.overrides).filter_by(project=project, name=row["name"]))
        return comparisons.fetch(connection, project, id)


def genuine_failures(report: Report) -> frozenset[str]:
    """What a triager who overrules `report` has seen. The override covers nothing else."""
    findings = (finding for finding in report.findings if finding.genuine)
    return frozenset(f"{finding.root_cause.id} {fingerprint(finding.title)}" for finding in findings)


def inherited(
    connection: Connection, project: str, pairs: Mapping[str, tuple[str, frozenset[str]]]
) -> dict[str, Override]:
    """The earlier overrides that hold for these pairs, given each one's name, root cause and genuine failures."""
    query = select(tables.overrides).filter_by(project=project).where(tables.overrides.c.name.in_(pairs))
    return {
        row.name: Override(name=row.name, root_cause=row.root_cause, verdict=Verdict(row.verdict), note=row.note)
        for row in connection.execute(query)
        if row.root_cause == pairs[row.name][0] and pairs[row.name][1] <= set(row.failures)
    }


def lapse(connection: Connection, revised: Mapping[str, tuple[Verdict | None, frozenset[str]]]) -> None:
    """Drop the overrides of comparisons whose coming revision has another verdict, or a further genuine failure."""
    table = tables.comparisons
    query = select(table.c.id, table.c.verdict, table.c.revision).where(table.c.id.in_(revised))
    for id, earlier, revision in connection.execute(query.where(table.c.override.is_not(None))).all():
        verdict, failures = revised[id]
        if verdict != earlier or not failures <= genuine_failures(_report(connection, id, revision)):
            connection.execute(update(table).filter_by(id=id).values(override=None, override_note=None))


def _report(connection: Connection, id: str, revision: int) -> Report:
    query = select(tables.reports.c.data).filter_by(comparison_id=id, revision=revision)
    return msgspec.json.decode(decompress(connection.execute(query).scalar_one()), type=Report)


def _stored(connection: Connection, table: Table, kind: type[R], project: str) -> tuple[R, ...]:
    query = select(*table.c[kind.__struct_fields__]).filter_by(project=project)
    rows = connection.execute(query.order_by(*table.primary_key)).mappings()
    return tuple(msgspec.convert(plain(row), kind) for row in rows)


def _put(connection: Connection, table: Table, project: str, record: Mark | Override, **more: object) -> None:
    values = msgspec.to_builtins(record) | more
    statement = upsert(connection, table).values(project=project, **values)
    connection.execute(statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values))
