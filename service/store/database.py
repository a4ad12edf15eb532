"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from typing import Any

import sqlalchemy
from sqlalchemy import Connection, RowMapping, Table, event
from sqlalchemy.dialects import postgresql, sqlite

UNAVAILABLE = (sqlalchemy.exc.OperationalError, sqlalchemy.exc.InterfaceError, sqlalchemy.exc.TimeoutError)
"""What a database raises when it is away, busy or out of space: trying later may work."""

ID_PATTERN = "[0-9a-f]{32}"

_POSTGRESQL_DISK_FULL = "53100"


class Database:
    """Make one in each process: its connections do not survive a fork."""

    def __init__(self, url: str) -> None:
        is_sqlite = url.startswith("sqlite")
        self.engine = sqlalchemy.create_engine(
            url,
            hide_parameters=True,  # they hold webhook secrets, and errors are logged
            pool_size=8,
            max_overflow=8,
            pool_pre_ping=not is_sqlite,
            connect_args={"timeout": 30} if is_sqlite else {"connect_timeout": 5, "tcp_user_timeout": 30_000},
        )
        # SQLite's writers wait for each other by sleeping, so threads do better to queue here.
        self._turn: AbstractContextManager[Any] = threading.Lock() if is_sqlite else nullcontext()
        if is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)

    def read(self) -> Connection:
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction. On SQLite it is the only one; on PostgreSQL, lock what you read with `with_for_update`."""
        with self._turn, self.engine.begin() as connection:
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self.engine.dispose()


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `write` begins transactions itself
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "journal_size_limit = 67108864"):
        connection.execute(f"PRAGMA {pragma}")


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def plain(row: RowMapping) -> dict[str, Any]:
    """A row for `msgspec.convert`, which refuses SQLAlchemy's subclass of `str` as a key."""
    return {str(name): value for name, value in row.items()}


def fault_of(error: Exception) -> str:
    """The driver's own words, without the statement that SQLAlchemy adds."""
    return str(getattr(error, "orig", error))


def is_disk_full(error: Exception) -> bool:
    cause = getattr(error, "orig", None)
    if isinstance(cause, sqlite3.Error):
        return cause.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
    return getattr(cause, "sqlstate", None) == _POSTGRESQL_DISK_FULL


def new_id() -> str:
    """Ids sort by age, so one is all the cursor that a list needs."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def now() -> datetime:
    return datetime.now(UTC)
