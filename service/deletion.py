"""Deleting comparisons and experiments, with their reports, webhooks and the logs that nothing else uses."""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select

from service import comparisons, experiments
from service.backend import Backend
from service.store import logs, tables
from service.store.database import now

_AT_ONCE = 500  # comparisons in one transaction, so that other writers get their turns


def delete_comparison(backend: Backend, project: str, id: str) -> None:
    if not _delete_some(backend, comparisons.owned(project, id)):
        comparisons.get(backend, project, id)  # to raise its error


def delete_experiment(backend: Backend, project: str, id: str) -> None:
    experiments.close(backend, project, id)
    with backend.database.write() as connection:
        connection.execute(delete(tables.archives).filter_by(experiment_id=id))
    while _delete_some(backend, tables.comparisons.c.experiment_id == id):
        pass
    with backend.database.write() as connection:
        connection.execute(delete(tables.experiments).filter_by(id=id))


def expire(backend: Backend) -> bool:
    """Delete a little of what ended longer ago than the retention. Returns whether there may be more."""
    if not backend.settings.retention_days:
        return False
    cutoff = now() - timedelta(days=backend.settings.retention_days)
    pair, experiment = tables.comparisons.c, tables.experiments.c
    if _delete_some(backend, pair.experiment_id.is_(None) & (pair.finished_at < cutoff)):
        return True
    with backend.database.read() as connection:
        id = connection.scalar(select(experiment.id).where(experiment.finished_at < cutoff).limit(1))
    if id and not _delete_some(backend, pair.experiment_id == id):
        with backend.database.write() as connection:
            connection.execute(delete(tables.experiments).where(experiment.id == id, experiment.finished_at < cutoff))
    return id is not None


def _delete_some(backend: Backend, condition: ColumnElement[bool]) -> int:
    pair, attempt = tables.comparisons.c, tables.attempts.c
    with backend.database.write() as connection:
        ids = connection.scalars(select(pair.id).where(condition).limit(_AT_ONCE).with_for_update()).all()
        digests = set(connection.scalars(select(attempt.digest).where(attempt.comparison_id.in_(ids))))
        connection.execute(delete(tables.comparisons).where(pair.id.in_(ids)))
        logs.drop_unused(connection, digests)
    return len(ids)
