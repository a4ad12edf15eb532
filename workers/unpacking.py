"""An uploaded archive to queued pairs."""

import functools
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import structlog
from sqlalchemy import Connection, RowMapping, Select, delete, exists, select, update

from rundiff.errors import RundiffError
from rundiff.experiment.pair import Pair
from rundiff.experiment.sources import read_pairs
from rundiff.render.plain import printable
from service import archives
from service.backend import Backend
from service.comparisons import Status
from service.queue import Lane
from service.settings import Settings
from service.store import tables
from workers import enrolment, leases
from workers.enrolment import PackedPair
from workers.leases import Lease

log = structlog.get_logger()

_CHUNK_PAIRS = 400
_CHUNK_BYTES = 8 * 1024 * 1024  # compressed


@functools.cache
def _ready() -> Select[*tuple[Any, ...]]:
    """An experiment's archives go in order, since a later one holds the reruns of an earlier one."""
    archive, earlier = tables.archives.c, tables.archives.alias().c
    is_behind = exists().where(
        earlier.experiment_id == archive.experiment_id,
        earlier.id < archive.id,
        earlier.status.in_((Status.QUEUED, Status.RUNNING)),
    )
    query = select(tables.archives, tables.experiments.c.project).join(tables.experiments)
    return query.where(archive.status == Status.QUEUED, ~is_behind).order_by(archive.id).limit(1)


def has_work(connection: Connection) -> bool:
    return connection.execute(_ready()).first() is not None


def scratch_folder(settings: Settings) -> Path:
    return settings.data_dir / "unpacking"


def unpack_next(backend: Backend) -> None:
    with backend.database.write() as connection:
        archive = connection.execute(_ready().with_for_update(skip_locked=True, of=tables.archives)).mappings().first()
        if archive is None:
            return
        lease = leases.take(backend, connection, tables.archives, [archive["id"]])
    with leases.renewing(backend, lease):
        error = None
        try:
            _unpack(backend, archive, lease)
        except RundiffError as refusal:
            error = printable(str(refusal))
        except MemoryError:
            error = f"unpacking needed more memory than the limit of {backend.settings.job_memory_bytes:,} bytes"
        except leases.STORAGE_FAULTS:
            raise
        except Exception as fault:
            log.exception("engine_fault", archive=archive["id"])
            error = f"rundiff failed on this archive ({type(fault).__name__}); the service's log has the details"
        with backend.database.write() as connection:
            if leases.lock(connection, lease):
                finish(connection, archive["id"], error)
    log.info("archive_unpacked", archive=archive["id"], experiment=archive["experiment_id"], error=error)


def finish(connection: Connection, id: str, error: str | None) -> None:
    ended = {"status": Status.FAILED if error else Status.DONE, "error": error, "claim": None, "lease_until": None}
    connection.execute(update(tables.archives).filter_by(id=id).values(ended))
    connection.execute(delete(tables.archive_pieces).filter_by(archive_id=id))


def _unpack(backend: Backend, archive: RowMapping, lease: Lease) -> None:
    max_bytes = backend.settings.max_log_bytes
    with _restored(backend, archive["id"], lease) as folder:
        results = next((file for file in folder.iterdir() if file.name != archives.ARCHIVE), None)
        pairs = read_pairs(folder / archives.ARCHIVE, results=results, max_bytes=max_bytes, **archive["options"])
        for chunk in _chunks(islice(pairs, archive["pairs"], None), max_bytes):
            with backend.database.write() as connection:
                if not leases.lock(connection, lease):
                    return
                enrolment.enrol(connection, archive, chunk)
                # Progress shows that the archive is not what kills its workers.
                progress = {"pairs": tables.archives.c.pairs + len(chunk), "tries": 1}
                connection.execute(update(tables.archives).filter_by(id=archive["id"]).values(progress))
            backend.queue.wake(Lane.JUDGE)


@contextmanager
def _restored(backend: Backend, id: str, lease: Lease) -> Iterator[Path]:
    """The folder is named for the claim, so that the sweeper can tell when a killed worker has left it."""
    folder = scratch_folder(backend.settings) / lease.claim
    folder.mkdir(parents=True)
    try:
        archives.restore(backend, id, folder)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _chunks(pairs: Iterable[Pair], max_bytes: int) -> Iterator[list[PackedPair]]:
    chunk, size = [], 0
    for pair in pairs:
        packed = enrolment.packed(pair, max_bytes)
        chunk.append(packed)
        size += sum(len(log.data) for side in packed.sides.values() for log in side)
        if len(chunk) == _CHUNK_PAIRS or size >= _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
