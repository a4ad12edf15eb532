"""Lists, newest first, a page at a time."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from msgspec import Struct
from sqlalchemy import Connection, RowMapping, Select

PAGE_SIZE = 50

T = TypeVar("T")


class Page(Struct, Generic[T], frozen=True):
    items: list[T]
    next: str | None  # the `after` that gives the following page


def page(
    connection: Connection, query: Select[Any], record: Callable[[RowMapping], T], after: str | None, limit: int
) -> Page[T]:
    id = query.selected_columns.id
    if after:
        query = query.where(id < after)
    rows = connection.execute(query.order_by(id.desc()).limit(limit + 1)).mappings().all()
    return Page([record(row) for row in rows[:limit]], rows[limit - 1]["id"] if len(rows) > limit else None)
