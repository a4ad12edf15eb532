"""Makes up for lost messages and lost workers, ends experiments, and deletes what has expired.

Any number of sweepers may run at once.
"""

import shutil
import time
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import NoReturn

import structlog
from sqlalchemy import ColumnElement, Connection, RowMapping, Table, delete, exists, func, select, update

from rundiff.report import Verdict
from service import deletion, experiments, webhooks
from service.backend import Backend
from service.comparisons import STANDING_VERDICT, UNFINISHED, Status
from service.queue import Lane
from service.store import tables
from service.store.database import UNAVAILABLE, fault_of, now
from service.store.tables import archives, comparisons
from workers import delivery, judging, outcomes, unpacking
from workers.leases import MAX_TRIES

log = structlog.get_logger()

WAIT_FOR_OTHER_SIDE = timedelta(days=1)

_PAUSE_SECONDS = 0.25
_TIDY_SECONDS = 60
_AT_ONCE = 1000
_LOST_WORKERS = f"its worker died or hung on each of {MAX_TRIES} tries, perhaps for lack of memory"


def run(backend: Backend) -> NoReturn:
    next_tidy = 0.0
    while True:
        try:
            sweep(backend)
            if time.monotonic() >= next_tidy and not tidy(backend):
                next_tidy = time.monotonic() + _TIDY_SECONDS
        except UNAVAILABLE as error:
            log.warning("storage_unavailable", error=fault_of(error))
            time.sleep(1)
        time.sleep(_PAUSE_SECONDS)


def sweep(backend: Backend) -> None:
    with backend.database.read() as connection:
        needs_repair = _any(connection, _abandoned(comparisons)) or _any(connection, _abandoned(archives))
        has_ended = _any(connection, _ENDED)
    if needs_repair:
        with backend.database.write() as connection:
            _take_back_comparisons(backend, connection)
            _take_back_archives(connection)
    if has_ended:
        with backend.database.write() as connection:
            _end_experiments(backend, connection)
    for lane, worker in ((Lane.JUDGE, judging), (Lane.UNPACK, unpacking), (Lane.DELIVER, delivery)):
        with backend.database.read() as connection:
            has_work = worker.has_work(connection)
        if has_work:
            backend.queue.wake(lane, unless_waiting=1)


def tidy(backend: Backend) -> bool:
    """Returns whether there may be more to do."""
    with backend.database.write() as connection:
        is_stale = (comparisons.c.status == Status.WAITING) & (comparisons.c.queued_at < now() - WAIT_FOR_OTHER_SIDE)
        _fail(backend, connection, _locked(connection, comparisons, is_stale), "the other side was never posted")
        connection.execute(
            delete(archives).filter_by(status=experiments.RECEIVING).where(archives.c.lease_until < now())
        )
    folders = list(unpacking.scratch_folder(backend.settings).glob("*"))
    with backend.database.read() as connection:
        claims = set(connection.scalars(select(archives.c.claim).filter_by(status=Status.RUNNING)))
    for folder in folders:
        if folder.name not in claims:
            shutil.rmtree(folder, ignore_errors=True)
    return deletion.expire(backend)


def _any(connection: Connection, condition: ColumnElement[bool]) -> bool:
    return bool(connection.scalar(select(exists().where(condition))))


def _locked(connection: Connection, table: Table, condition: ColumnElement[bool]) -> Sequence[RowMapping]:
    query = select(table).where(condition).limit(_AT_ONCE).with_for_update(skip_locked=True)
    return connection.execute(query).mappings().all()


def _abandoned(table: Table) -> ColumnElement[bool]:
    return (table.c.status == Status.RUNNING) & (table.c.lease_until < now())


def _requeue(connection: Connection, table: Table) -> list[RowMapping]:
    """Queue again the rows that lost their worker, and return those that have had their last try."""
    rows = _locked(connection, table, _abandoned(table))
    ids = [row["id"] for row in rows if row["tries"] < MAX_TRIES]
    connection.execute(update(table).where(table.c.id.in_(ids)).values(status=Status.QUEUED, claim=None))
    for id in ids:
        log.warning("worker_lost", **{table.name.removesuffix("s"): id})
    return [row for row in rows if row["tries"] >= MAX_TRIES]


def _take_back_comparisons(backend: Backend, connection: Connection) -> None:
    _fail(backend, connection, _requeue(connection, comparisons), _LOST_WORKERS)


def _take_back_archives(connection: Connection) -> None:
    for archive in _requeue(connection, archives):
        unpacking.finish(connection, archive["id"], _LOST_WORKERS)


def _fail(backend: Backend, connection: Connection, jobs: Sequence[RowMapping], error: str) -> None:
    failures = [outcomes.Failed(job, None, error) for job in jobs]
    outcomes.record(connection, backend.settings, failures)
    outcomes.log_all(failures)


def _is_busy(table: Table) -> ColumnElement[bool]:
    unfinished = table.c.status.in_(UNFINISHED)
    return exists().where(table.c.experiment_id == tables.experiments.c.id, unfinished).correlate(tables.experiments)


_ENDED = (tables.experiments.c.status == experiments.Status.CLOSED) & ~_is_busy(comparisons) & ~_is_busy(archives)


def _end_experiments(backend: Backend, connection: Connection) -> None:
    for experiment in _locked(connection, tables.experiments, _ENDED):
        id = experiment["id"]
        done = update(tables.experiments).filter_by(id=id).values(status=experiments.Status.DONE, finished_at=now())
        connection.execute(done)
        if experiment["webhook"]:
            facts = _tally(connection, id)
            webhooks.announce(
                connection, backend.settings, "experiment", "completed", experiment, name=experiment["name"], **facts
            )
        log.info("experiment_done", experiment=id)


def _tally(connection: Connection, id: str) -> dict[str, object]:
    query = select(STANDING_VERDICT, func.count()).where(comparisons.c.experiment_id == id).group_by(STANDING_VERDICT)
    counts = Counter(dict(connection.execute(query).all()))
    failed_archives = connection.scalar(
        select(func.count()).select_from(archives).filter_by(experiment_id=id, status=Status.FAILED)
    )
    summary = f"Genuine regressions: {counts[Verdict.GENUINE_REGRESSION]:,} of {counts.total():,} pairs."
    if counts[None] or failed_archives:
        summary += f" Could not be read: {counts[None]:,} of the pairs, {failed_archives} of the archives."
    return {
        "summary": summary,
        "total": counts.total(),
        "verdicts": {verdict: counts[verdict] for verdict in Verdict},
        "unreadable": counts[None],
        "failed_archives": failed_archives,
    }
