"""Folders and archives, as people and runners publish them, to a stream of pairs."""

from collections.abc import Iterator
from pathlib import Path

from rundiff.experiment.pair import Pair, SourceError
from rundiff.experiment.sources import folder, tar
from rundiff.experiment.sources.assemble import Found, assemble
from rundiff.experiment.sources.layouts import Place, locate
from rundiff.experiment.sources.misnamed import Misnamed
from rundiff.experiment.sources.results import RESULT_FILES, Results
from rundiff.experiment.sources.tar import Member
from rundiff.read.decode import MAX_LOG_BYTES

_LAYOUTS = (
    "Expected a subfolder for each pair with baseline.log and candidate.log, "
    "a log archive or report folder of Crater, or the logs of a PkgEval job"
)


def read_pairs(
    path: Path, *, results: Path | None = None, baseline: str | None = None, max_bytes: int = MAX_LOG_BYTES
) -> Iterator[Pair]:
    """The pairs in a folder or a tar archive, whatever its name and compression.

    `results` is the runner's results file, where that is not in `path`. `baseline` is the baseline's toolchain,
    for logs that are named by toolchain and do not tell. What is wrong with one pair, or with the rest of an
    archive, becomes a pair's `error`. `SourceError` is raised only before the first pair.
    """
    known = Results(baseline)
    if results := results or folder.results_beside(path):
        known.load_file(results)
    files = folder.files(path) if path.is_dir() else tar.members(path)
    yield from assemble(_logs(files, known, max_bytes), known, max_bytes=max_bytes)


def _logs(files: Iterator[tuple[str, Path | Member]], results: Results, max_bytes: int) -> Iterator[Found]:
    """The logs among `files`. The runner's results go into `results` as they come by."""
    any_log = False
    misnamed = Misnamed()
    try:
        for name, file in files:
            place = locate(name)
            misnamed.see(name, place)
            if place:
                any_log = True
                yield Found.read(place, file, max_bytes)
            elif (kind := name.rpartition("/")[2]) in RESULT_FILES and (isinstance(file, Path) or not file.fault):
                results.load(kind, file)
    except SourceError as error:
        if not any_log:
            raise
        yield Found(Place(name="(rest of the input)"), error=str(error))
    for name in misnamed.folders():
        yield Found(Place(name=name), error="baseline: the log is missing")
    if any_log:
        return
    if not results.tables.have_logs():
        hint = "PkgEval's archives hold none since 2022: give the folder with its logs" if results.tables else _LAYOUTS
        raise SourceError(f"found no logs. {hint}.")
    for place, log in results.tables.logs():
        yield Found.read(place, log, max_bytes)
