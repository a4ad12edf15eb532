"""Parsing and judging the queued pairs."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

import structlog
from msgspec import structs
from sqlalchemy import Connection, RowMapping, select

from rundiff.engine import parse
from rundiff.errors import LogError
from rundiff.judge.context import Context
from rundiff.judge.verdict import judge
from rundiff.report import Report, Side
from rundiff.run import Run
from service import history
from service.backend import Backend
from service.comparisons import SIDES, Status
from service.queue import Lane
from service.store.compression import decompress
from service.store.database import UNAVAILABLE
from service.store.tables import attempts, comparisons, logs
from workers import leases, outcomes
from workers.limits import OutOfTime, last_resort, time_limit
from workers.outcomes import Failed, Judged

log = structlog.get_logger()

# An experiment's pairs are judged in chunks, small enough that a single pair never waits long for a worker.
_CHUNK_PAIRS = 200
_CHUNK_BYTES = 16 * 1024 * 1024
_CHUNK_SECONDS = 1

_QUEUED = select(comparisons).filter_by(status=Status.QUEUED).order_by(comparisons.c.queued_at)
_ANY_QUEUED = select(comparisons.c.id).filter_by(status=Status.QUEUED).limit(1)

Attempts = dict[Side, list[RowMapping]]


def has_work(connection: Connection) -> bool:
    return connection.scalar(_ANY_QUEUED) is not None


def judge_next(backend: Backend) -> None:
    """Judge the single pair that has waited longest, or else a chunk of an experiment."""
    with backend.database.write() as connection:
        jobs = _most_urgent(connection)
        if not jobs:
            return
        lease = leases.take(backend, connection, comparisons, [job["id"] for job in jobs])
        more_wait = has_work(connection)
    if more_wait:
        backend.queue.wake(Lane.JUDGE)
    with leases.renewing(backend, lease):
        with last_resort(backend.settings.job_seconds + 60):
            ended = list(_judge_all(backend, jobs))
        with backend.database.write() as connection:
            wanted = _still_wanted(connection, jobs)
            ended = [outcome for outcome in ended if outcome.job["id"] in wanted]
            outcomes.record(connection, backend.settings, ended)
            if len(ended) < len(wanted):
                leases.give_back(connection, lease)
    outcomes.log_all(ended)
    if len(ended) < len(wanted):
        backend.queue.wake(Lane.JUDGE)
    if any(outcome.job["webhook"] for outcome in ended):
        backend.queue.wake(Lane.DELIVER)


def _most_urgent(connection: Connection) -> Sequence[RowMapping]:
    def oldest(bulk: bool, count: int) -> Sequence[RowMapping]:
        query = _QUEUED.filter_by(bulk=bulk).limit(count).with_for_update(skip_locked=True)
        return connection.execute(query).mappings().all()

    waiting = oldest(bulk=False, count=1) or oldest(bulk=True, count=_CHUNK_PAIRS)
    size = 0
    for count, job in enumerate(waiting):
        size += job["size"]
        # One that has lost a worker twice goes alone: it may be what kills them.
        if size > _CHUNK_BYTES or job["tries"] >= 2:
            return waiting[: max(count, 1)]
    return waiting


def _still_wanted(connection: Connection, jobs: Sequence[RowMapping]) -> set[str]:
    """Lock the jobs that no one has finished, changed or deleted meanwhile.

    The lease need not have held: a long search of a large log keeps the thread that renews it from running.
    """
    job = comparisons.c
    asked = {(row["id"], row["queued_at"]) for row in jobs}
    query = select(job.id, job.queued_at, job.finished_at).where(job.id.in_([id for id, _ in asked])).order_by(job.id)
    rows = connection.execute(query.with_for_update())
    return {id for id, queued_at, finished_at in rows if (id, queued_at) in asked and not finished_at}


def _judge_all(backend: Backend, jobs: Sequence[RowMapping]) -> Iterator[Judged | Failed]:
    """As many as there is time for."""
    stored: dict[str, Attempts] = defaultdict(lambda: {side: [] for side in SIDES})
    query = select(attempts, logs.c.data).join(logs).where(attempts.c.comparison_id.in_([job["id"] for job in jobs]))
    with backend.database.read() as connection:
        for attempt in connection.execute(query.order_by(attempts.c.number)).mappings():
            stored[attempt["comparison_id"]][attempt["side"]].append(attempt)
    deadline = time.monotonic() + _CHUNK_SECONDS
    for job in jobs:
        if job["id"] in stored:  # else it was deleted just now
            yield _within_limits(backend, job, stored[job["id"]])
        if time.monotonic() > deadline:
            return


def _within_limits(backend: Backend, job: RowMapping, stored: Attempts) -> Judged | Failed:
    settings, started = backend.settings, time.monotonic()
    try:
        with time_limit(settings.job_seconds):
            runs = {side: [_parse(attempt, settings.max_log_bytes) for attempt in stored[side]] for side in SIDES}
            report = _report(backend, job, stored, runs)
            sightings = history.record(report, runs, job["metadata"], settings.rules)
            return Judged.of(job, time.monotonic() - started, report, sightings)
    except LogError as refusal:
        error = str(refusal)
    except OutOfTime:
        error = f"the job took longer than the limit of {settings.job_seconds:g} seconds"
    except MemoryError:
        error = f"the job needed more memory than the limit of {settings.job_memory_bytes:,} bytes"
    except UNAVAILABLE:
        raise
    except Exception as fault:
        log.exception("engine_fault", comparison=job["id"])
        error = f"rundiff failed on this pair ({type(fault).__name__}); the service's log has the details"
    return Failed(job, time.monotonic() - started, error)


def _parse(attempt: RowMapping, max_bytes: int) -> Run:
    try:
        return parse(decompress(attempt["data"]), job=attempt["job"], max_bytes=max_bytes)
    except LogError as error:
        raise LogError(error.reason, attempt["side"]) from error


def _report(backend: Backend, job: RowMapping, stored: Attempts, runs: dict[Side, list[Run]]) -> Report:
    context = Context(
        rules=backend.settings.rules,
        baseline_results=tuple(attempt["result"] for attempt in stored["baseline"]),
        candidate_results=tuple(attempt["result"] for attempt in stored["candidate"]),
        **job["stated"],
    )
    report = judge(runs["baseline"], runs["candidate"], context)
    # Few pairs have a test that changed, and only those need the history.
    tests = {test.name for test in (*report.tests.newly_failing, *report.tests.newly_passing)}
    tests.update(finding.test for finding in report.findings if finding.test)
    package = report.candidate.package or report.baseline.package
    if not tests or not package:
        return report
    with backend.database.read() as connection:
        flaky = history.known_flaky(connection, job["project"], package, tests, other_than=job["id"])
    return judge(runs["baseline"], runs["candidate"], structs.replace(context, known_flaky=flaky)) if flaky else report
