"""PkgEval's tables: a row for each package, and until 2022 its log."""

import mmap
import warnings
from collections.abc import Iterator
from typing import IO, Any

from msgspec import Struct

from rundiff.experiment.pair import SourceError
from rundiff.experiment.sources.layouts import Place, clean, pkgeval_place
from rundiff.report import Side


class Row(Struct, frozen=True):
    name: str
    status: str
    reason: str | None
    julia: str | None


class Tables:
    def __init__(self) -> None:
        self._rows: dict[Side, list[Row]] = {}
        self._logs: dict[Side, Any] = {}  # columns that stay on disk

    def __bool__(self) -> bool:
        return bool(self._rows)

    def add(self, side: Side, file: IO[bytes]) -> list[Row]:
        """Read one side's table. Raises `ValueError` if it is none."""
        table = _read_table(file)

        def column(*names: str) -> list[str | None]:
            name = next((name for name in names if name in table.column_names), None)
            return [_unquoted(cell) for cell in table[name].to_pylist()] if name else [None] * len(table)

        cells = zip(column("name", "package"), column("status"), column("reason"), column("julia"), strict=True)
        rows = [Row(name, status, reason, julia) for name, status, reason, julia in cells if name and status]
        if len(rows) < len(table):
            raise ValueError("a row lacks its package or its status")
        self._rows[side] = rows
        if "log" in table.column_names:
            self._logs[side] = table["log"]
        return rows

    def have_logs(self) -> bool:
        return any(column.null_count < len(column) for column in self._logs.values())

    def logs(self) -> Iterator[tuple[Place, bytes]]:
        """Each package's logs together. One that never ran has none."""
        cells = sorted((row.name, side, index) for side in self._logs for index, row in enumerate(self._rows[side]))
        for name, side, index in cells:
            if (cell := self._logs[side][index]).is_valid:
                yield pkgeval_place(name, side, self._rows[side][index].julia), cell.as_buffer().to_pybytes()


def _read_table(file: IO[bytes]) -> Any:
    try:
        import pyarrow
        import pyarrow.feather
    except ImportError as error:
        raise SourceError("PkgEval's tables need pyarrow: install rundiff with its extra, rundiff[pkgeval]") from error
    if file.read(4) != b"FEA1":  # later versions are compressed, and could unpack to any size
        raise ValueError("it is not a Feather V1 table")
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            mapped = pyarrow.BufferReader(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            table = pyarrow.feather.read_table(mapped, use_threads=False)
        if "log" in table.column_names:  # a log need not be valid UTF-8
            table = table.set_column(table.column_names.index("log"), "log", table["log"].cast(pyarrow.binary()))
        table.validate(full=True)
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(error) from error
    return table


def _unquoted(literal: object) -> str | None:
    """The value of a Julia literal in a string: `:fail`, `v"1.6.0"`, `missing`."""
    if literal in (None, "missing"):
        return None
    return clean(str(literal).removeprefix(":").removeprefix('v"').removesuffix('"'))
