"""Logs, each stored once under the hash of its unpacked bytes."""

import hashlib
from collections.abc import Collection, Iterable

from msgspec import Struct
from sqlalchemy import Connection, delete, exists, false, select

from rundiff.read.decode import unpacked
from service.store.compression import ZstdCompressor
from service.store.database import upsert
from service.store.tables import attempts, logs


class PackedLog(Struct, frozen=True, kw_only=True):
    digest: str
    size: int
    data: bytes  # zstd, which the engine reads as it is
    job: str | None = None
    result: str | None = None  # the runner's own


def pack(log: bytes, max_bytes: int, *, job: str | None = None, result: str | None = None) -> PackedLog:
    """Raises `LogError` for a log that is too large, or compressed and damaged."""
    digest, compressor = hashlib.sha256(), ZstdCompressor()
    size, pieces = 0, []
    for piece in unpacked(log, max_bytes):
        size += len(piece)
        digest.update(piece)
        pieces.append(compressor.compress(piece))
    pieces.append(compressor.flush())
    return PackedLog(digest=digest.hexdigest(), size=size, data=b"".join(pieces), job=job, result=result)


def save(connection: Connection, packed: Iterable[PackedLog]) -> None:
    by_digest = {log.digest: log.data for log in packed}
    if not by_digest:
        return
    # The update never happens, but it locks a log that is already there against `drop_unused`.
    statement = upsert(connection, logs).on_conflict_do_update(
        index_elements=[logs.c.digest], set_={"digest": logs.c.digest}, where=false()
    )
    connection.execute(statement, [{"digest": digest, "data": by_digest[digest]} for digest in sorted(by_digest)])


def drop_unused(connection: Connection, digests: Collection[str]) -> None:
    """Delete those of these logs that no comparison has any more."""
    chosen = logs.c.digest.in_(digests)
    connection.execute(select(logs.c.digest).where(chosen).order_by(logs.c.digest).with_for_update()).all()
    connection.execute(delete(logs).where(chosen, ~exists().where(attempts.c.digest == logs.c.digest)))
