"""How a job ended, written in one transaction with its report, its history, its webhook and its metrics."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
import structlog
from msgspec import Struct
from sqlalchemy import Connection, RowMapping, bindparam, insert, update

from rundiff.experiment.entry import Entry
from rundiff.report import Report
from service import history, triage, webhooks
from service.comparisons import Status
from service.metrics import Tally
from service.settings import Settings
from service.store.compression import compress
from service.store.database import now
from service.store.tables import comparisons, reports

log = structlog.get_logger()

_FROM_REPORT = [name for name in Entry.__struct_fields__ if name not in ("name", "override", "runner", "size")]
_UPDATE = update(comparisons).where(comparisons.c.id == bindparam("job"))


class Judged(Struct, frozen=True):
    job: RowMapping
    seconds: float
    entry: Entry
    summary: str
    report: bytes  # compressed JSON
    sightings: bytes | None
    failures: frozenset[str]

    @classmethod
    def of(cls, job: RowMapping, seconds: float, report: Report, sightings: bytes | None) -> "Judged":
        entry = Entry.from_report(job["name"], report, runner=job["runner"])
        packed = compress(msgspec.json.encode(report))
        return cls(job, seconds, entry, report.summary, packed, sightings, triage.genuine_failures(report))


class Failed(Struct, frozen=True):
    job: RowMapping
    seconds: float | None
    error: str


def record(connection: Connection, settings: Settings, outcomes: Sequence[Judged | Failed]) -> None:
    """The caller holds the jobs' rows."""
    tally = Tally()
    for outcome in outcomes:
        tally.job(
            outcome.job["project"], outcome.entry.verdict if isinstance(outcome, Judged) else None, outcome.seconds
        )
        event, facts = _news(outcome)
        webhooks.announce(connection, settings, "comparison", event, outcome.job, **facts)
    if judged := [outcome for outcome in outcomes if isinstance(outcome, Judged)]:
        triage.lapse(connection, {each.job["id"]: (each.entry.verdict, each.failures) for each in judged})
        _record_reports(connection, judged)
        _inherit_overrides(connection, judged)
    if failed := [outcome for outcome in outcomes if isinstance(outcome, Failed)]:
        connection.execute(_UPDATE, [_ended(f.job, Status.FAILED) | {"error": f.error} for f in failed])
    tally.save(connection)


def log_all(outcomes: Sequence[Judged | Failed]) -> None:
    for outcome in outcomes:
        if isinstance(outcome, Failed):
            log.warning("comparison_failed", comparison=outcome.job["id"], error=outcome.error)
        else:
            seconds = round(outcome.seconds, 4)
            log.info("comparison_done", comparison=outcome.job["id"], verdict=outcome.entry.verdict, seconds=seconds)


def _news(outcome: Judged | Failed) -> tuple[str, dict[str, Any]]:
    if isinstance(outcome, Failed):
        return "failed", {"error": outcome.error, "package": outcome.job["package"]}
    entry = outcome.entry
    facts = {"verdict": entry.verdict, "cause": entry.cause, "summary": outcome.summary, "package": entry.package}
    return "completed", facts | {"revision": outcome.job["revision"] + 1}


def _ended(job: RowMapping, status: Status) -> dict[str, Any]:
    return {"job": job["id"], "status": status, "claim": None, "lease_until": None, "finished_at": now()}


def _record_reports(connection: Connection, judged: Sequence[Judged]) -> None:
    changes, new_reports, sightings = [], [], []
    for outcome in judged:
        job, entry, revision = outcome.job, outcome.entry, outcome.job["revision"] + 1
        columns = {name: getattr(entry, name) for name in _FROM_REPORT}
        changes.append(_ended(job, Status.DONE) | columns | {"revision": revision, "summary": outcome.summary})
        new_reports.append(
            {"comparison_id": job["id"], "revision": revision, "data": outcome.report, "created_at": now()}
        )
        if outcome.sightings and entry.package:
            sightings.append((job["id"], job["project"], entry.package, outcome.sightings))
    connection.execute(_UPDATE, changes)
    connection.execute(insert(reports), new_reports)
    history.save(connection, sightings)


def _inherit_overrides(connection: Connection, judged: Sequence[Judged]) -> None:
    by_experiment: dict[tuple[str, str], dict[str, tuple[str, frozenset[str]]]] = defaultdict(dict)
    for outcome in judged:
        job, root_cause = outcome.job, outcome.entry.root_cause
        if job["experiment_id"] and root_cause and not job["revision"]:
            by_experiment[job["project"], job["experiment_id"]][job["name"]] = root_cause, outcome.failures
    for (project, experiment_id), failures in by_experiment.items():
        for name, earlier in triage.inherited(connection, project, failures).items():
            pair = update(comparisons).filter_by(experiment_id=experiment_id, name=name)
            connection.execute(pair.values(override=earlier.verdict, override_note=earlier.note))
