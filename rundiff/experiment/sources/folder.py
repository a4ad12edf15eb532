"""The files of a folder, with the runner's results first and the logs of a pair together."""

import os
from collections.abc import Iterator
from pathlib import Path

from rundiff.experiment.sources import tar
from rundiff.experiment.sources.layouts import locate
from rundiff.experiment.sources.results import RESULT_FILES
from rundiff.experiment.sources.tar import Member

_ARCHIVES = "logs-archives"
_CRATE_KINDS = ("reg", "gh")
_SIDE_NAMES = ("baseline.", "candidate.", "against.log", "primary.log")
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
    without_logs = {name for is_folder, name in _listing(folder) if is_folder}
    has_pair_folders = False
    for name, path in _walk(folder, ""):
        top, _, rest = name.partition("/")
        if not rest and name.startswith(_SIDE_NAMES):
            yield f"{own_name}/{name}", path  # the folder is itself a pair
        elif locate(name):
            without_logs.discard(top)
            has_pair_folders |= rest.startswith(_SIDE_NAMES)
            yield name, path
    if has_pair_folders:  # a pair whose logs are misnamed must show as missing, not vanish
        for name in sorted(without_logs):
            yield f"{name}/candidate.log", folder / name / "candidate.log"


def _walk(folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    for is_folder, name in _listing(folder):
        path = folder / name
        if not is_folder:
            yield prefix + name, path
        elif prefix.count("/") < _MAX_DEPTH and not _leads_back(path):
            yield from _walk(path, f"{prefix}{name}/")


def _listing(folder: Path) -> list[tuple[bool, str]]:
    """Whether each entry is a folder, and its name: files first, with hidden ones left out."""
    try:
        with os.scandir(folder) as entries:
            return sorted((_is_folder(entry), entry.name) for entry in entries if not entry.name.startswith("."))
    except PermissionError:  # reported as a pair that lacks its logs
        return [(False, "candidate.log")]
    except OSError:
        return []


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return Path(entry).is_dir() if entry.is_symlink() else entry.is_dir()  # the latter raises on a link to itself


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and folder.parent.resolve().is_relative_to(folder.resolve())
