"""Records set aside on disk, so that memory stays flat."""

import os
import pickle
import tempfile
import zlib
from collections.abc import Iterator
from typing import Generic, Self, TypeVar

T = TypeVar("T")


class Spool(Generic[T]):
    """Lists of records by key, in one temporary file that has no name."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by __exit__)
        self._extents: dict[str, list[tuple[int, int]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __contains__(self, key: str) -> bool:
        return key in self._extents

    def add(self, key: str, record: T) -> None:
        offset = self._file.seek(0, os.SEEK_END)
        length = self._file.write(zlib.compress(pickle.dumps(record), 1))
        self._extents.setdefault(key, []).append((offset, length))

    def keys(self) -> list[str]:
        return list(self._extents)

    def read(self, key: str) -> Iterator[T]:
        return self._records(self._extents.get(key, []))

    def take(self, key: str) -> Iterator[T]:
        """The records of `key`, which the spool then forgets."""
        return self._records(self._extents.pop(key, []))

    def _records(self, extents: list[tuple[int, int]]) -> Iterator[T]:
        for offset, length in extents:
            self._file.seek(offset)
            yield pickle.loads(zlib.decompress(self._file.read(length)))
