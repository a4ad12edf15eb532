"""Accepting logs. When a function here returns, the job is committed, whatever becomes of the broker."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, RowMapping, select, update

from rundiff.engine import MAX_ATTEMPTS
from rundiff.errors import LogError, LogTooLargeError
from rundiff.read import read
from rundiff.report import Side
from service import comparisons, experiments, webhooks
from service.backend import Backend
from service.comparisons import SIDES, Comparison, Status
from service.errors import ConflictError, RefusalError, TooLargeError
from service.queue import Lane
from service.store import pairs, tables
from service.store.database import new_id, now, upsert
from service.store.idempotency import once
from service.store.logs import PackedLog, pack
from service.store.pairs import Sides

# Checking a log takes several times its size in memory, and a small upload may unpack to the limit.
_CHECKING = threading.Semaphore(4)


class Stated(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the caller says of the logs, which replaces what they say themselves."""

    package: str | None = None
    baseline_toolchain: str | None = None
    candidate_toolchain: str | None = None


class Submission(Struct, frozen=True, kw_only=True):
    baseline: Sequence[bytes] = ()  # one log for each attempt, compressed or not
    candidate: Sequence[bytes] = ()
    baseline_job: str | None = None
    candidate_job: str | None = None
    stated: Stated = Stated()
    metadata: dict[str, Any] = {}
    webhook: webhooks.Target | None = None
    key: str | None = None  # joins submissions into one comparison, so that each may bring one side
    experiment_id: str | None = None
    name: str | None = None  # within the experiment


def submit(backend: Backend, project: str, submission: Submission, idempotency_key: str | None = None) -> Comparison:
    if submission.key is None:
        _require_both_sides(submission)
    return _accept(
        backend, project, submission, idempotency_key, lambda connection: _create(connection, project, submission)
    )


def add_reruns(
    backend: Backend, project: str, id: str, submission: Submission, idempotency_key: str | None = None
) -> Comparison:
    """Add attempts to either side, and judge again."""
    return _accept(
        backend, project, submission, idempotency_key, lambda connection: comparisons.lock(connection, project, id), id
    )


def judge_again(backend: Backend, project: str, id: str) -> Comparison:
    """Ask for a new revision, by today's engine, rules and history."""
    with backend.database.write() as connection:
        comparisons.lock(connection, project, id)
        held = pairs.count_attempts(connection, [id])
        if missing := [side for side in SIDES if not held[id, side]]:
            raise ConflictError(f"this comparison has no {missing[0]} log")
        queued = update(tables.comparisons).filter_by(id=id).values(status=Status.QUEUED, bulk=False)
        connection.execute(queued.values(pairs.fresh_job()))
    backend.queue.wake(Lane.JUDGE)
    return comparisons.get(backend, project, id)


def _accept(
    backend: Backend,
    project: str,
    submission: Submission,
    idempotency_key: str | None,
    destination: Callable[[Connection], RowMapping],
    rerun_of: str | None = None,
) -> Comparison:
    if not submission.baseline and not submission.candidate:
        raise RefusalError("give a baseline log, a candidate log, or both", "candidate")
    if submission.webhook:
        webhooks.check_target(submission.webhook, backend.settings)
    candidates = _checked(backend, "candidate", submission.candidate, submission.candidate_job)
    baseline_job = submission.baseline_job or (candidates[0].job if candidates else None)
    sides: Sides = {
        "baseline": _checked(backend, "baseline", submission.baseline, baseline_job),
        "candidate": candidates,
    }
    with backend.database.write() as connection:
        id = once(
            connection,
            project,
            idempotency_key,
            [rerun_of, _essence(submission, sides)],
            tables.idempotency_keys.c.comparison_id,
            lambda: _extend(connection, destination(connection), submission, sides),
        )
        comparison = comparisons.fetch(connection, project, id)
    backend.queue.wake(Lane.JUDGE)
    return comparison


def _require_both_sides(submission: Submission) -> None:
    for side in SIDES:
        if not getattr(submission, side):
            raise RefusalError("this log is missing", side)


def _checked(backend: Backend, side: Side, logs: Sequence[bytes], job: str | None) -> list[PackedLog]:
    _check_count(side, len(logs))
    max_bytes = backend.settings.max_log_bytes
    packed = []
    for number, log in enumerate(logs, start=1):
        try:
            with _CHECKING:
                # Where the first log has one obvious job, the others are read for that job too.
                job = read(log, job=job, max_bytes=max_bytes).job or job
                packed.append(pack(log, max_bytes, job=job))
        except LogError as error:
            refusal = TooLargeError if isinstance(error, LogTooLargeError) else RefusalError
            raise refusal(f"attempt {number}: {error.reason}" if len(logs) > 1 else error.reason, side) from None
    return packed


def _check_count(side: Side, count: int) -> None:
    if count > MAX_ATTEMPTS:
        raise RefusalError(f"a side may have at most {MAX_ATTEMPTS} attempts", side)


def _essence(submission: Submission, sides: Sides) -> object:
    """What makes two requests the same one, however their logs were compressed and whichever API they reached."""
    target = submission.webhook and msgspec.structs.replace(submission.webhook, site="")
    bare = msgspec.structs.replace(submission, baseline=(), candidate=(), webhook=target)
    return bare, [[log.digest for log in sides[side]] for side in SIDES]


def _create(connection: Connection, project: str, submission: Submission) -> RowMapping:
    """A comparison with no logs yet, or the one that already has the submission's key."""
    table, id = tables.comparisons, new_id()
    name = submission.name
    if submission.experiment_id:
        experiments.hold_open(connection, project, submission.experiment_id)
        name = name or id
    empty = upsert(connection, table).on_conflict_do_nothing()
    row: dict[str, Any] = {
        "id": id,
        "project": project,
        "experiment_id": submission.experiment_id,
        "name": name,
        "key": submission.key,
        "stated": {},
        "metadata": {},
        "size": 0,
        "status": Status.WAITING,
        "bulk": submission.experiment_id is not None,
        "created_at": now(),
        "queued_at": now(),
    }
    if created := connection.execute(empty.returning(table), row).mappings().first():
        return created
    if submission.key is None:
        raise ConflictError("the experiment has a pair of this name; add a rerun to it instead", "name")
    keyed = select(table).filter_by(project=project, key=submission.key).with_for_update()
    return connection.execute(keyed).mappings().one()


def _extend(connection: Connection, row: RowMapping, submission: Submission, sides: Sides) -> str:
    id: str = row["id"]
    held = pairs.count_attempts(connection, [id])
    totals = {side: held[id, side] + len(sides[side]) for side in SIDES}
    for side, total in totals.items():
        _check_count(side, total)
        if not total and row["key"] is None:  # a pair that came from an archive with no logs
            raise RefusalError("this log is missing", side)
    _check_same_run(row, submission, [side for side in SIDES if held[id, side] and sides[side]])
    pairs.append_attempts(connection, {id: sides}, held)
    changes = {
        **pairs.fresh_job(),
        "status": Status.QUEUED if all(totals.values()) else Status.WAITING,
        "bulk": row["bulk"] and not held,
        "size": row["size"] + pairs.size_of(sides),
        "stated": row["stated"] | msgspec.to_builtins(submission.stated),
        "package": submission.stated.package or row["package"],
        "metadata": row["metadata"] | submission.metadata,
        "webhook": msgspec.to_builtins(submission.webhook) or row["webhook"],
    }
    connection.execute(update(tables.comparisons).filter_by(id=id), changes)
    return id


def _check_same_run(row: RowMapping, submission: Submission, rerun_sides: Sequence[Side]) -> None:
    """A pass of another commit or toolchain would be taken for proof that a failure is flaky."""
    before = row["metadata"] | row["stated"]
    now_given = submission.metadata | msgspec.to_builtins(submission.stated)
    for side in rerun_sides:
        for name in ("commit", f"{side}_commit", f"{side}_toolchain"):
            if name in before and now_given.get(name, before[name]) != before[name]:
                raise ConflictError(f"this key already has a {side} of another {name}; use a new key", "key")
    if row["webhook"] and submission.webhook and row["webhook"]["url"] != submission.webhook.url:
        raise ConflictError("this key already has another webhook", "webhook_url")
