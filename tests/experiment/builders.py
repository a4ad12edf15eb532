"""Small experiments for the tests."""

import io
import tarfile

from xopen import xopen

from rundiff.experiment.entry import Entry
from rundiff.experiment.summary import summarize
from rundiff.report import Verdict
from rundiff.run import Cause


def write_tar(path, files):
    """`files` maps a member's name to its bytes, or to None for a folder."""
    with xopen(path, "wb", threads=0) as file, tarfile.open(fileobj=file, mode="w|", format=tarfile.GNU_FORMAT) as tar:
        for name, data in files.items():
            header = tarfile.TarInfo(name)
            header.type, header.size = (tarfile.DIRTYPE, 0) if data is None else (tarfile.REGTYPE, len(data))
            tar.addfile(header, io.BytesIO(data or b""))
    return path


def write_folder(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def logs(pair):
    return [attempt.read() for attempt in pair.baselines], [attempt.read() for attempt in pair.candidates]


def broken(package, error, **fields):
    """A package whose own code no longer compiles."""
    facts = {
        "name": package,
        "verdict": Verdict.GENUINE_REGRESSION,
        "cause": Cause.COMPILE_ERROR,
        "package": package,
        "culprit": package,
        "root_cause": error,
        "title": f"error {error}",
    }
    return Entry(**{**facts, **fields})


def dependent(package, dependency, error, version="1.0.0", **fields):
    facts = {"cause": Cause.DEPENDENCY, "culprit": dependency, "culprit_version": version, "in_dependency": True}
    return broken(package, error, **{**facts, **fields})


def summary_of(*entries, marks=()):
    return summarize("beta-run", entries, lambda name: None, marks)
