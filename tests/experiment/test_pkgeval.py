"""PkgEval's jobs, laid out as Nanosoldier publishes them."""

import io
import json
import sys
import warnings

import pytest

from rundiff.experiment.pair import SourceError
from rundiff.experiment.sources import read_pairs
from tests.experiment.builders import logs, write_folder, write_tar

LOGS = {"logs/Sums/against.log": b"old", "logs/Sums/primary.log": b"new"}


def table(**columns):
    pyarrow = pytest.importorskip("pyarrow", reason="needs the extra `pkgeval`")
    feather = pytest.importorskip("pyarrow.feather")
    with warnings.catch_warnings(action="ignore"):
        feather.write_feather(pyarrow.table(columns), data := io.BytesIO(), version=1)
    return data.getvalue()


def todays_tables(against=(":test", "missing"), primary=(":kill", ":time_limit")):
    sides = {"primary": primary, "against": against}
    return {f"{side}.feather": table(package=["Sums"], status=[s], reason=[r]) for side, (s, r) in sides.items()}


def old_tables(with_logs):
    def side(julia, status, reason, log):
        columns = {"name": ["Sums", "Banned"], "status": [status, ":skip"], "reason": [reason, ":blacklisted"]}
        return table(julia=[f'v"{julia}"'] * 2, **columns, **({"log": [log, None]} if with_logs else {}))

    return {
        "data/": None,
        "data/primary.feather": side("1.6.0-DEV-1111111111", ":fail", ":syntax", "new"),
        "data/against.feather": side("1.6.0-DEV-ffffffffff", ":ok", "missing", "old"),
    }


@pytest.mark.parametrize("files", [LOGS, {"Sums.against.log": b"old", "Sums.primary.log": b"new"}])
def test_against_is_the_baseline(tmp_path, files):
    [pair] = read_pairs(write_folder(tmp_path, files))

    assert (pair.name, pair.package, logs(pair)) == ("Sums", "Sums", ([b"old"], [b"new"]))


def test_an_old_archive_holds_its_logs_in_the_tables(tmp_path):
    archive = write_tar(tmp_path / "data.tar.xz", old_tables(with_logs=True))

    for source in (archive, tmp_path):
        [pair] = read_pairs(source)
        assert logs(pair) == ([b"old"], [b"new"])
        assert (pair.runner, pair.candidates[0].result) == ("regressed", "fail:syntax")
        assert pair.candidate_toolchain == "1.6.0-DEV-1111111111"


def test_the_tables_tell_the_sides_of_logs_named_by_julias_version(tmp_path):
    write_tar(tmp_path / "data.tar.gz", old_tables(with_logs=False))
    write_folder(tmp_path, {"logs/Sums/1.6.0-DEV-1111111111.log": b"new", "logs/Sums/1.6.0-DEV-ffffffffff.log": b"old"})

    assert [logs(pair) for pair in read_pairs(tmp_path)] == [([b"old"], [b"new"])]


@pytest.mark.parametrize(
    ("against", "primary", "comparison"),
    [
        ((":test", "missing"), (":kill", ":time_limit"), "regressed"),
        ((":fail", ":network"), (":crash", ":abort"), "unchanged"),
        ((":fail", ":network"), (":load", "missing"), "fixed"),
        ((":test", "missing"), (":skip", ":uninstallable"), "skipped"),
    ],
)
def test_statuses_are_compared_as_nanosoldier_does(tmp_path, against, primary, comparison):
    write_tar(tmp_path / "data.tar.zst", todays_tables(against, primary))

    [pair] = read_pairs(write_folder(tmp_path, LOGS))

    assert pair.runner == comparison


@pytest.mark.parametrize("key", [{"Sums": {}}, {"89f0c457-83d8-4998-bfff-8b4a338c9833": {"name": "Sums"}}])
def test_a_daily_jobs_database_knows_the_candidates_result(tmp_path, key):
    tests = {name: {**test, "status": "kill", "reason": "time_limit", "duration": 2.5} for name, test in key.items()}

    [pair] = read_pairs(write_folder(tmp_path, {**LOGS, "db.json": json.dumps({"tests": tests}).encode()}))

    assert (pair.baselines[0].result, pair.candidates[0].result, pair.runner) == (None, "kill:time_limit", None)


def test_todays_archive_alone_says_where_the_logs_are(tmp_path):
    with pytest.raises(SourceError, match="give the folder with its logs"):
        list(read_pairs(write_tar(tmp_path / "data.tar.zst", todays_tables())))


def test_a_damaged_table_is_refused(tmp_path):
    whole = todays_tables()["primary.feather"]

    for data in (b"", whole[:40], table(unrelated=[1])):
        with pytest.raises(SourceError, match=r"cannot read primary\.feather"):
            list(read_pairs(write_tar(tmp_path / "data.tar", {"primary.feather": data})))


def test_without_pyarrow_the_error_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)

    with pytest.raises(SourceError, match=r"rundiff\[pkgeval\]"):
        list(read_pairs(write_tar(tmp_path / "data.tar", {"primary.feather": b"FEA1"})))
