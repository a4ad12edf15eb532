"""Whole experiments through `batch` and through the service, and the service's latency."""

import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.archive import Case, cases, write_archive
from benchmarks.measure import RUNDIFF, Row, fastest, run
from tests.servers import Service

FULL_RUN = 700_000
CLIENTS = 32


def throughput(scratch: Path, pairs: int) -> Iterator[Row]:
    archive = scratch / "all.tar.zst"
    planted = write_archive(archive, pairs)
    cores = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, cores)  # the service gets the same two

    one, two = fastest(*(lambda n=n: run(RUNDIFF, "batch", archive, cores=cores[:n]) for n in (1, 2)), rounds=2)
    figures = f"{pairs / two:,.0f} against {pairs / one:,.0f} pairs a second"
    yield Row(f"`batch` of {pairs:,} pairs on two cores, against one", figures, one / two, at_least=1.7)

    served = float("inf")
    for round in range(2):
        with _service(scratch / f"experiment-{round}") as service:
            served = min(served, *fastest(lambda: _experiment(service, archive, len(planted.groups)), rounds=1))
            service.stop()
    stored = sum(path.stat().st_size for path in service.data_dir.rglob("*") if path.is_file())
    yield Row(
        "the same through the service, against `batch`",
        f"{pairs / served:,.0f} pairs a second",
        two / served,
        at_least=0.5,
    )
    scale = FULL_RUN / pairs
    figures = (
        f"`batch` {two * scale / 60:.0f} min; the service {served * scale / 60:.0f} min, {stored * scale / 1e9:.1f} GB"
    )
    yield Row(f"{FULL_RUN:,} such pairs, extrapolated", figures)


def latency(scratch: Path, pairs: int = 2000) -> Iterator[Row]:
    with _service(scratch / "latency") as service, ThreadPoolExecutor(CLIENTS) as clients:
        jobs = list(cases(pairs))
        start = time.perf_counter()
        seconds = list(clients.map(lambda case: _post_and_wait(service, case), jobs))
        rate = pairs / (time.perf_counter() - start)
    median, slowest = statistics.median(seconds), statistics.quantiles(seconds, n=100)[98]
    figures = f"median {1000 * median:.0f} ms, 99th percentile {1000 * slowest:.0f} ms, {rate:.0f} pairs a second"
    yield Row(f"POST to report, {CLIENTS} clients", figures)


class _QuietService(Service):
    def __exit__(self, *_: object) -> None:
        self.kill()  # without printing its log


def _service(data_dir: Path) -> Service:
    return _QuietService(data_dir, workers=2, rate_limit="1000000/minute")


def _experiment(service: Service, archive: Path, causes: int) -> None:
    url = service.request("POST", "/api/v1/experiments", json={"name": "bench"}).headers["Location"]
    path = url.removeprefix(service.url)
    service.request("POST", f"{path}/archives", fields={"archive": (archive.name, archive.read_bytes())})
    service.request("POST", f"{path}/close")
    while (status := service.request("GET", f"{path}?wait=60").json()["status"]) != "done":
        assert status != "failed"
    assert len(service.request("GET", f"{path}/summary").json()["groups"]) == causes


def _post_and_wait(service: Service, case: Case) -> float:
    start = time.perf_counter()
    files = {"baseline": ("baseline.log", case.baseline), "candidate": ("candidate.log", case.candidate)}
    job = service.request("POST", "/api/v1/comparisons", fields=files).json()
    report = service.request("GET", f"/api/v1/comparisons/{job['id']}?wait=60").json()["report"]
    assert report["verdict"] == case.verdict
    return time.perf_counter() - start
