"""The files of a tar archive, read once from front to back. Nothing is extracted."""

import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO, cast

from xopen import xopen

from rundiff.experiment.pair import SourceError
from rundiff.experiment.sources.layouts import locate

_PIECE = 1024 * 1024


class _Stream:
    """The unpacked archive as `tarfile` needs it to find the headers."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._position = 0
        self.last_header = b""

    def take(self, size: int) -> bytes:
        data = self._file.read(size)
        self._position += len(data)
        if len(data) < size:
            raise EOFError("it ends too early")
        return data

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _PIECE:  # tarfile would read a name of any length into memory
            raise ValueError("a header is too long")
        self.last_header = self.take(size)
        return self.last_header

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position < self._position:
            raise ValueError("a header points backwards")
        while self._position < position:
            self.take(min(_PIECE, position - self._position))

    def finish(self) -> None:
        """tarfile takes a damaged header for the end, and a checksum is checked only at the last byte."""
        if any(self.last_header):
            raise ValueError("a header is damaged")
        while self._file.read(_PIECE):
            pass


class Member:
    """A file in an archive. It can be read until the next one is asked for."""

    def __init__(self, stream: _Stream, size: int, fault: str | None = None) -> None:
        self._stream = stream
        self._left = size
        self.size = size
        self.fault = fault  # why the archive does not have its content here

    def read(self, size: int = -1, /) -> bytes:
        size = self._left if size < 0 else min(size, self._left)
        self._left -= size
        with _failing_as("the archive is damaged or cut short"):
            return self._stream.take(size)


@contextmanager
def _unpacked(path: Path) -> Iterator[BinaryIO]:
    """xopen trusts a file's name over its content, so it gets the file by its descriptor."""
    with (
        path.open("rb") as named,
        open(named.fileno(), "rb", closefd=False) as nameless,
        xopen(nameless, "rb", threads=0) as file,
    ):
        yield file


def members(path: Path) -> Iterator[tuple[str, Member]]:
    """Each file with its path, less the folder that `tar cf all.tar FOLDER` puts in front."""
    with _unpacked(path) as file:
        stream = _Stream(file)
        with _failing_as("not a folder or a tar archive"):
            archive = tarfile.TarFile(fileobj=cast(IO[bytes], stream), encoding="utf-8", errors="replace")
        with _failing_as("the archive is damaged or cut short"):
            yield from _files(archive, stream)
            stream.finish()


def _files(archive: tarfile.TarFile, stream: _Stream) -> Iterator[tuple[str, Member]]:
    top = None
    while header := archive.next():
        archive.members.clear()  # type: ignore[attr-defined]  # tarfile keeps every header that it has read
        if top is None:
            top = f"{header.name}/" if header.isdir() else "./"
        if not header.isdir():
            inner = header.name.removeprefix(top)
            name = inner if "/" in inner or not locate(header.name) else header.name  # the top may itself be a pair
            fault = _fault(header)
            yield name.removeprefix("./"), Member(stream, 0 if fault else header.size, fault)


def _fault(header: tarfile.TarInfo) -> str | None:
    if header.islnk() or header.issym():
        return "the log is a link in the archive: pack with tar --dereference --hard-dereference"
    return None if header.isreg() and not header.issparse() else "the log is not a plain file"


@contextmanager
def _failing_as(what: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise SourceError(f"{what} ({error})") from error
