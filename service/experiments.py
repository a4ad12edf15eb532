"""Experiments: many pairs, their progress and their root causes."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, RowMapping, func, insert, select, update

from rundiff.experiment.entry import Entry
from rundiff.experiment.groups import Group
from rundiff.experiment.summary import Summary, summarize
from rundiff.render.plain import printable
from rundiff.report import Report
from service import comparisons, triage, webhooks
from service.backend import Backend
from service.comparisons import Comparison
from service.errors import ConflictError, NotFoundError
from service.store import tables
from service.store.database import new_id, now, plain
from service.store.idempotency import once
from service.store.paging import PAGE_SIZE, Page, page
from service.store.tables import archives, experiments


class Status(StrEnum):
    OPEN = "open"
    CLOSED = "closed"  # it takes no more pairs, and some are not judged yet
    DONE = "done"


class Progress(Struct, frozen=True, kw_only=True):
    """How many pairs have each status. `total` grows while an archive is being unpacked."""

    total: int = 0
    queued: int = 0
    running: int = 0
    done: int = 0
    failed: int = 0


class Archive(Struct, frozen=True, kw_only=True):
    id: str
    status: str  # queued, running, done or failed
    pairs: int
    error: str | None


class Experiment(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    status: Status
    metadata: dict[str, Any]
    created_at: datetime
    finished_at: datetime | None
    progress: Progress
    archives: list[Archive]

    @property
    def is_finished(self) -> bool:
        return self.status == Status.DONE


RECEIVING = "receiving"
"""The status of an archive whose upload has not ended. No one is shown it."""

_EXPERIMENTS = select(*experiments.c["id", "name", "status", "metadata", "created_at", "finished_at"])


def create(
    backend: Backend,
    project: str,
    name: str,
    *,
    metadata: dict[str, Any] | None = None,
    webhook: webhooks.Target | None = None,
    idempotency_key: str | None = None,
) -> Experiment:
    if webhook:
        webhooks.check_target(webhook, backend.settings)
    row = {"project": project, "name": name, "metadata": metadata or {}, "webhook": msgspec.to_builtins(webhook)}
    with backend.database.write() as connection:

        def make() -> str:
            id = new_id()
            connection.execute(insert(experiments).values(id=id, status=Status.OPEN, created_at=now(), **row))
            return id

        request = [name, metadata, webhook and webhook.url]
        id = once(connection, project, idempotency_key, request, tables.idempotency_keys.c.experiment_id, make)
    return get(backend, project, id)


def owned(project: str, id: str) -> ColumnElement[bool]:
    return (experiments.c.project == project) & (experiments.c.id == printable(id))


def get(backend: Backend, project: str, id: str) -> Experiment:
    with backend.database.read() as connection:
        if rows := connection.execute(_EXPERIMENTS.where(owned(project, id))).mappings().all():
            return _records(connection, rows)[0]
    raise NotFoundError("there is no such experiment")


def find(
    backend: Backend,
    project: str,
    *,
    search: str | None = None,
    status: str | None = None,
    after: str | None = None,
    limit: int = PAGE_SIZE,
) -> Page[Experiment]:
    query = _EXPERIMENTS.filter_by(project=project)
    if search:
        query = query.where(experiments.c.name.icontains(printable(search), autoescape=True))
    if status:
        query = query.filter_by(status=printable(status))
    with backend.database.read() as connection:
        rows = page(connection, query, lambda row: row, after and printable(after), limit)
        return Page(_records(connection, rows.items), rows.next)


def hold_open(connection: Connection, project: str, id: str) -> None:
    """Keep the experiment from closing until this transaction ends."""
    status = connection.scalar(select(experiments.c.status).where(owned(project, id)).with_for_update(read=True))
    if status is None:
        raise NotFoundError("there is no such experiment")
    if status != Status.OPEN:
        raise ConflictError("the experiment is closed; reopen it to add more")


def close(backend: Backend, project: str, id: str) -> Experiment:
    """Take no more pairs. The experiment is done, and its webhook sent, once all of them are judged."""
    closed = update(experiments).where(owned(project, id)).filter_by(status=Status.OPEN).values(status=Status.CLOSED)
    with backend.database.write() as connection:
        connection.execute(closed)
    return get(backend, project, id)


def reopen(backend: Backend, project: str, id: str) -> Experiment:
    with backend.database.write() as connection:
        connection.execute(update(experiments).where(owned(project, id)).values(status=Status.OPEN, finished_at=None))
    return get(backend, project, id)


def summary(backend: Backend, project: str, experiment: Experiment) -> Summary:
    """Of the pairs judged so far. It opens one report for each root cause, and those of marked pairs with several."""

    def report_of(name: str) -> Report | None:
        found = comparisons.named(backend, project, experiment.id, [name])
        return comparisons.report(backend, found[0]) if found and found[0].revision else None

    return summarize(experiment.name, _entries(backend, experiment), report_of, triage.marks(backend, project).marks)


def root_cause(summary: Summary, id: str) -> Group:
    for group in summary.groups:
        if group.id == id:
            return group
    raise NotFoundError("the experiment has no such root cause")


def members(
    backend: Backend,
    project: str,
    experiment: Experiment,
    group: Group,
    *,
    after: str | None = None,
    limit: int = PAGE_SIZE,
) -> Page[Comparison]:
    """A root cause's pairs, by name."""
    start = bisect_right(group.members, after) if after else 0
    names = group.members[start : start + limit]
    has_more = start + limit < len(group.members)
    return Page(comparisons.named(backend, project, experiment.id, names), names[-1] if has_more else None)


def _entries(backend: Backend, experiment: Experiment) -> Iterator[Entry]:
    for archive in experiment.archives:
        if archive.error:
            yield Entry(name=f"(archive {archive.id})", error=archive.error)
    table = tables.comparisons
    judged = (table.c.revision > 0) | (table.c.status == comparisons.Status.FAILED)
    query = select(*table.c[Entry.__struct_fields__]).where(table.c.experiment_id == experiment.id, judged)
    with backend.database.read() as connection:
        for rows in connection.execute(query.execution_options(yield_per=2000)).partitions():
            yield from msgspec.convert(
                [dict(zip(Entry.__struct_fields__, row, strict=True)) for row in rows], list[Entry]
            )


def _records(connection: Connection, rows: Sequence[RowMapping]) -> list[Experiment]:
    ids = [row["id"] for row in rows]
    pair = tables.comparisons.c
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    tally = select(pair.experiment_id, pair.status, func.count()).where(pair.experiment_id.in_(ids))
    for id, status, count in connection.execute(tally.group_by(pair.experiment_id, pair.status)):
        counts[id][status] = count
    uploads = defaultdict(list)
    received = select(archives).where(archives.c.experiment_id.in_(ids), archives.c.status != RECEIVING)
    for upload in connection.execute(received.order_by(archives.c.id)).mappings():
        uploads[upload["experiment_id"]].append(plain(upload))
    return [
        msgspec.convert(
            {**plain(row), "progress": {"total": counts[id].total(), **counts[id]}, "archives": uploads[id]}, Experiment
        )
        for id, row in zip(ids, rows, strict=True)
    ]
