"""Tokens, each bound to one project. Only a token's hash is stored."""

import hashlib
import secrets
from datetime import datetime

from msgspec import Struct
from sqlalchemy import ColumnElement, func, insert, select, update

from service.backend import Backend
from service.errors import NotFoundError
from service.store.database import now, upsert
from service.store.tables import signing_keys, tokens

DEFAULT_PROJECT = "default"
"""The project of a caller on loopback who shows no token."""


class Token(Struct, frozen=True, kw_only=True):
    id: str
    project: str
    name: str | None
    can_write: bool
    created_at: datetime
    revoked_at: datetime | None


_TOKENS = select(*tokens.c[Token.__struct_fields__])


def create(backend: Backend, project: str, *, can_write: bool, name: str | None = None) -> tuple[Token, str]:
    """A new token, and its secret, which cannot be read again."""
    secret = f"rundiff_{secrets.token_urlsafe(32)}"
    id = secrets.token_hex(6)
    with backend.database.write() as connection:
        connection.execute(
            insert(tokens).values(
                id=id, project=project, name=name, can_write=can_write, digest=_digest(secret), created_at=now()
            )
        )
        return Token(**connection.execute(_TOKENS.where(tokens.c.id == id)).mappings().one()), secret


def list_all(backend: Backend) -> list[Token]:
    with backend.database.read() as connection:
        return [Token(**row) for row in connection.execute(_TOKENS.order_by(tokens.c.created_at)).mappings()]


def revoke(backend: Backend, id: str) -> None:
    revoked = update(tokens).where(tokens.c.id == id).values(revoked_at=func.coalesce(tokens.c.revoked_at, now()))
    with backend.database.write() as connection:
        if not connection.execute(revoked).rowcount:
            raise NotFoundError("no token has this id")


def by_secret(backend: Backend, secret: str) -> Token | None:
    """None if it is unknown or revoked."""
    return _valid(backend, tokens.c.digest == _digest(secret))


def by_id(backend: Backend, id: str) -> Token | None:
    """None if it is unknown or revoked."""
    return _valid(backend, tokens.c.id == id)


def session_key(backend: Backend) -> str:
    """Signs the pages' cookies. It is the same in every API process, and after a restart."""
    with backend.database.write() as connection:
        fresh = upsert(connection, signing_keys).values(purpose="session", key=secrets.token_hex(32))
        connection.execute(fresh.on_conflict_do_nothing())
        key: str = connection.execute(select(signing_keys.c.key).filter_by(purpose="session")).scalar_one()
    return key


def _valid(backend: Backend, condition: ColumnElement[bool]) -> Token | None:
    with backend.database.read() as connection:
        row = connection.execute(_TOKENS.where(condition, tokens.c.revoked_at.is_(None))).mappings().first()
    return Token(**row) if row else None


def _digest(secret: str) -> str:
    # A secret has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
