import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event

from rundiff.errors import RundiffError
from service.backend import prepare
from service.settings import Settings
from service.store import tables
from tests.servers import BASELINE, Postgres
from tests.service.harness import Harness


def test_the_migrations_build_the_tables_that_the_code_uses(api):
    with api.backend.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.schema) == []


@pytest.mark.parametrize("machines", [1, 4])
def test_processes_that_start_together_migrate_once(tmp_path, machines):
    with ExitStack() as stack:
        url = stack.enter_context(Postgres()).new_database() if machines > 1 else ""
        environment = os.environ | {"RUNDIFF_DATABASE_URL": url}
        commands = [
            [sys.executable, "-m", "rundiff", "token", "create", "--data-dir", tmp_path / str(n % machines)]
            for n in range(4)
        ]
        processes = [subprocess.Popen(command, env=environment) for command in commands]

        assert [process.wait(60) for process in processes] == [0] * 4
    assert (tmp_path / "0").stat().st_mode & 0o077 == 0


def test_a_database_of_a_newer_release_is_left_alone(tmp_path):
    settings = Settings(data_dir=tmp_path)
    prepare(settings)
    with Harness(settings).backend.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(RundiffError, match="newer rundiff"):
        prepare(settings)


def test_a_full_disk_gives_507_and_stores_no_part_of_the_job(tmp_path):
    settings = Settings(data_dir=tmp_path)
    prepare(settings)
    api = Harness(settings)
    experiment, engine = api.experiment(), api.backend.database.engine
    large = os.urandom(3_000_000).hex().encode()

    def fill_the_disk(connection, *_):  # SQLite then fails as it does when the disk is full
        connection.execute("PRAGMA max_page_count = 1200")

    event.listen(engine, "checkout", fill_the_disk)
    answers = [
        api.upload(baseline=BASELINE, candidate=[large, large[::-1]]),
        api.upload(f"{experiment}/archives", archive=large),
    ]

    assert [(answer.status_code, "disk is full" in answer.json["message"]) for answer in answers] == [(507, True)] * 2
    stored = (tables.comparisons, tables.attempts, tables.logs, tables.archives, tables.archive_pieces)
    assert [api.count(table) for table in stored] == [0] * 5
    assert api.judged()["status"] == "done"
