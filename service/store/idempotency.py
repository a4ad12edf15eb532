"""A repeated request gets what the first one made."""

import hashlib
from collections.abc import Callable

import msgspec
from sqlalchemy import Column, Connection, select, update

from service.errors import RefusalError
from service.store.database import upsert
from service.store.tables import idempotency_keys as keys


def once(
    connection: Connection, project: str, key: str | None, request: object, made: Column[str], make: Callable[[], str]
) -> str:
    """The id that `make` returns, or returned when this key was first used. `made` is the column that keeps it."""
    if key is None:
        return make()
    fingerprint = hashlib.sha256(msgspec.json.encode([str(made), request], order="sorted")).hexdigest()
    this_key = (keys.c.project == project) & (keys.c.key == key)
    # A twin of this request that is still under way makes this wait until it has committed.
    reserve = upsert(connection, keys).values(project=project, key=key, fingerprint=fingerprint)
    if connection.scalar(reserve.on_conflict_do_nothing().returning(keys.c.key)) is not None:
        id = make()
        connection.execute(update(keys).where(this_key).values({made: id}))
        return id
    first = connection.scalar(select(made).where(this_key, keys.c.fingerprint == fingerprint))
    if first is None:
        raise RefusalError("this key was already used for a different request", "Idempotency-Key")
    return first
