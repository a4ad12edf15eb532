"""The files of a folder, with the runner's results first and the logs of a pair together."""

import os
from collections.abc import Iterator
from pathlib import Path

from rundiff.experiment.sources import tar
from rundiff.experiment.sources.results import RESULT_FILES
from rundiff.experiment.sources.tar import Member

_ARCHIVES = "logs-archives"
_CRATE_KINDS = ("reg", "gh")
_MAX_DEPTH = 8


def files(folder: Path) -> Iterator[tuple[str, Path | Member]]:
    """Each file with its path from `folder`."""
    for name in RESULT_FILES:
        if (folder / name).is_file():
            yield name, folder / name
    for archive in sorted(folder.glob("data.tar.*")):
        yield from tar.members(archive)
    toolchains = _toolchain_folders(folder)
    archives = sorted(folder.glob(f"{_ARCHIVES}/*.tar.*"))
    complete = [archive for archive in archives if archive.name.startswith("all.")]
    if complete or (archives and not toolchains):
        for archive in complete[:1] or archives:
            yield from tar.members(archive)
    elif toolchains:
        yield from _report_logs(folder, toolchains)
    else:
        yield from _pair_files(folder)


def results_beside(path: Path) -> Path | None:
    """The results of the Crater report that this archive is part of."""
    parent = path.absolute().parent
    results = parent.parent / "results.json"
    return results if parent.name == _ARCHIVES and results.is_file() else None


def _toolchain_folders(folder: Path) -> list[Path]:
    """Those of a Crater report, which holds `TOOLCHAIN/reg/CRATE/log.txt`."""
    crates = [path for kind in _CRATE_KINDS for path in folder.glob(f"*/{kind}")]
    return sorted({path.parent for path in crates if any(path.glob("*/log.txt*"))})


def _report_logs(folder: Path, toolchains: list[Path]) -> Iterator[tuple[str, Path]]:
    for kind in _CRATE_KINDS:
        crates = {path.name for toolchain in toolchains for path in toolchain.glob(f"{kind}/*")}
        for crate in sorted(crates):
            for toolchain in toolchains:
                yield from _walk(toolchain / kind / crate, f"{toolchain.name}/{kind}/{crate}/")


def _pair_files(folder: Path) -> Iterator[tuple[str, Path]]:
    own_name = folder.resolve().name
    for name, path in _walk(folder, ""):
        if name.startswith(("baseline.", "candidate.", "primary.log", "against.log")) and "/" not in name:
            yield f"{own_name}/{name}", path  # the folder is itself a pair
        elif name not in RESULT_FILES:
            yield name, path


def _walk(folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    """Files before subfolders, by name, with links followed and hidden ones left out."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted((entry.is_dir(), entry.name) for entry in listing if not entry.name.startswith("."))
    except FileNotFoundError:
        return
    except OSError:  # reading this log will fail too, and so report the folder
        entries = [(False, "candidate.log")]
    for is_folder, name in entries:
        if not is_folder:
            yield prefix + name, folder / name
        elif prefix.count("/") < _MAX_DEPTH:
            yield from _walk(folder / name, f"{prefix}{name}/")
