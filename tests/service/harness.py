"""The service in one process, so that a test decides when each worker takes its turn."""

import io
import tarfile

import pytest

from service import tokens
from service.app import create_app
from service.backend import Backend, prepare
from service.settings import Settings
from service.store.tables import schema
from tests import logs
from tests.servers import BASELINE, CANDIDATE, Postgres
from workers import delivery, judging, sweeper, unpacking

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"


class Harness:
    def __init__(self, settings):
        self.backend = Backend(settings)
        self.app = create_app(self.backend)
        self.client = self.app.test_client()

    def call(self, method, path, *, token=None, headers=None, **options):
        headers = {**(headers or {}), **({"Authorization": f"Bearer {token}"} if token else {})}
        return self.client.open(
            path if path.startswith("/") else f"/api/v1/{path}", method=method, headers=headers, **options
        )

    def get(self, path, **options):
        answer = self.call("GET", path, **options)
        assert answer.status_code == 200, answer.text
        return answer.json if answer.is_json else answer.text

    def upload(self, path="comparisons", *, token=None, headers=None, **fields):
        """Post a form, with each value in bytes as a file."""

        def part(value):
            return (io.BytesIO(value), "file") if isinstance(value, bytes) else value

        data = {name: [*map(part, value)] if isinstance(value, list) else part(value) for name, value in fields.items()}
        return self.call("POST", path, token=token, headers=headers, data=data, content_type="multipart/form-data")

    def post(self, baseline=BASELINE, candidate=CANDIDATE, path="comparisons", **fields):
        answer = self.upload(path, baseline=baseline, candidate=candidate, **fields)
        assert answer.status_code == 202, answer.text
        return answer.json["id"]

    def judged(self, *logs, token=None, **fields):
        id = self.post(*logs, token=token, **fields)
        self.work()
        return self.get(f"comparisons/{id}", token=token)

    def experiment(self, *archives, token=None, **fields):
        """The path of a new one, with these archives."""
        path = self.call("POST", "experiments", token=token, json={"name": "beta-1", **fields}).headers["Location"]
        for archive in archives:
            assert self.upload(f"{path}/archives", token=token, archive=archive).status_code == 202
        return path

    def token(self, project, can_write=True):
        return tokens.create(self.backend, project, can_write=can_write)[1]

    def work(self):
        self._drain(unpacking.has_work, unpacking.unpack_next)
        self._drain(judging.has_work, judging.judge_next)
        sweeper.sweep(self.backend)

    def deliver(self):
        self._drain(delivery.has_work, delivery.deliver_next)

    def count(self, table):
        with self.backend.database.read() as connection:
            return len(connection.execute(table.select()).all())

    def set(self, table, **values):
        """Change every row, as the passing of time would."""
        with self.backend.database.write() as connection:
            connection.execute(table.update().values(values))

    def _drain(self, has_work, work):
        while True:
            with self.backend.database.read() as connection:
                if not has_work(connection):
                    return
            work(self.backend)


def archive_of(pairs):
    """A tar archive with a folder for each name, holding its baseline and its candidate."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, sides in pairs.items():
            for side, log in zip(("baseline", "candidate"), sides, strict=False):
                content = log.encode() if isinstance(log, str) else log
                header = tarfile.TarInfo(f"{name}/{side}.log")
                header.size = len(content)
                tar.addfile(header, io.BytesIO(content))
    return packed.getvalue()


def crater_tests(output, toolchain="beta-2026-04-21"):
    """The Crater log of a crate that builds, and whose tests print `output`."""
    return logs.crater_log(logs.BUILT, logs.FINISHED, logs.FINISHED + output, toolchain=toolchain).encode()


def crater_failure(message, toolchain="beta-2026-04-21"):
    return crater_tests(logs.suite(["parses"], {"sums": logs.panic(message)}), toolchain)


STABLE_PASS = crater_tests(logs.suite(["parses", "sums"]), "1.95.0")
BETA_PASS = crater_tests(logs.suite(["parses", "sums"]))
BETA_FAILURE = crater_failure("the ledger does not balance")


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def database_url(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("database")
    if request.param == "sqlite":
        prepare(Settings(data_dir=folder))
        yield f"sqlite:///{folder / 'rundiff.db'}"
        return
    with Postgres() as postgres:
        url = postgres.new_database().replace("postgresql:", "postgresql+psycopg:")
        prepare(Settings(data_dir=folder, database_url=url))
        yield url


@pytest.fixture
def make_api(database_url, tmp_path):
    """Builds a `Harness` with the settings given, on a database that is emptied after the test."""
    made = []

    def make(**settings):
        made.append(Harness(Settings(data_dir=tmp_path, database_url=database_url, **settings)))
        return made[-1]

    yield make
    for harness in made:
        with harness.backend.database.write() as connection:
            for table in reversed(schema.sorted_tables):
                connection.execute(table.delete())
        harness.backend.database.close()


@pytest.fixture
def api(make_api):
    return make_api()


@pytest.fixture(scope="module")
def shared_api(tmp_path_factory):
    """For requests that are refused, and so store nothing."""
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"), max_log_bytes=100_000, max_request_bytes=300_000)
    prepare(settings)
    return Harness(settings)
