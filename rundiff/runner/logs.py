"""The folder of kept logs, named as `rundiff batch` expects the logs of a pair."""

import re
from pathlib import Path

from rundiff.errors import RundiffError
from rundiff.read.decode import MAX_LOG_BYTES
from rundiff.read.envelopes import runner
from rundiff.report import Side
from rundiff.runner import toolchain
from rundiff.runner.process import capture

_NAME = re.compile(r"(baseline|candidate)(\.\d+)?\.log")
_CLOSING_BYTES = 1024


def log_path(folder: Path, side: Side, attempt: int) -> Path:
    return folder / (f"{side}.log" if attempt == 1 else f"{side}.{attempt}.log")


def clear(folder: Path) -> None:
    """Make the folder ready. The logs of an earlier run go, or they would pass for reruns of this one."""
    folder.mkdir(parents=True, exist_ok=True)
    earlier = sorted(path for path in folder.iterdir() if _NAME.fullmatch(path.name))
    for path in earlier:
        with path.open("rb") as file:
            if file.read(len(runner.COMMAND)) != runner.COMMAND.encode():
                raise RundiffError(f"{path} was not written by `rundiff run`: move it, or choose another folder")
    for path in earlier:
        path.unlink()


def record(command: str, path: Path, seconds: float) -> bytes:
    """Run the command, and write its log as it goes. Returns the log."""
    header = runner.COMMAND + " ".join(command.split()) + "\n"
    if version := toolchain.version(command):
        header += f"{runner.TOOLCHAIN}{version}\n"
    closing = runner.INTERRUPTED
    with path.open("x+b") as file:
        # The empty line keeps the command's first line from passing for the header's.
        room = MAX_LOG_BYTES - _CLOSING_BYTES - file.write(f"{header}\n".encode(errors="replace"))
        try:
            closing = capture(command, file, seconds=seconds, max_bytes=room)
        finally:
            file.write(f"\n{closing}\n".encode())
        file.seek(0)
        return file.read()
