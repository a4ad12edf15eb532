"""The Celery workers: one for each lane, so that no kind of work can hold up another."""

import functools
import os
import warnings
from collections.abc import Callable

import structlog
from celery import Celery, signals
from celery.exceptions import SecurityWarning

from service.backend import Backend
from service.queue import Lane, celery_app
from service.settings import Settings
from service.store.database import UNAVAILABLE
from workers import delivery, judging, unpacking
from workers.limits import limit_memory

log = structlog.get_logger()

_TASKS = {Lane.JUDGE: judging.judge_next, Lane.UNPACK: unpacking.unpack_next, Lane.DELIVER: delivery.deliver_due}
_IDLE_POLL_SECONDS = 0.1  # of the embedded queue, in the lanes where no one waits on a single task


def run_worker(settings: Settings, lane: Lane, concurrency: int) -> None:
    """Until SIGTERM, after which it finishes the tasks that it has begun."""
    app = celery_app(settings, socket_timeout=30)
    app.conf.update(worker_prefetch_multiplier=1, broker_connection_max_retries=None, worker_redirect_stdouts=False)
    if lane == Lane.JUDGE:  # for a job that is stuck where its own limit cannot reach it
        app.conf.task_time_limit = settings.job_seconds + 60
    elif not settings.broker_url:
        app.conf.broker_transport_options["polling_interval"] = _IDLE_POLL_SECONDS
    _register(app, settings, lane, _TASKS[lane])
    signals.setup_logging.connect(lambda **_: None, weak=False)  # a handler here keeps Celery from replacing ours
    signals.worker_process_init.connect(lambda **_: limit_memory(settings.job_memory_bytes), weak=False)
    warnings.simplefilter("ignore", SecurityWarning)  # about root, where it matters only with pickled tasks
    app.set_default()
    app.Worker(
        queues=[lane.value],
        pool="threads" if lane == Lane.DELIVER else "prefork",
        concurrency=concurrency,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def _register(app: Celery, settings: Settings, lane: Lane, work: Callable[[Backend], None]) -> None:
    @functools.cache
    def backend_of(_process: int) -> Backend:
        return Backend(settings)

    @app.task(name=lane.value)
    def task() -> None:
        try:
            work(backend_of(os.getpid()))
        except UNAVAILABLE as error:  # the sweeper wakes a worker once the database is back
            log.warning("storage_unavailable", error=str(getattr(error, "orig", error)))
        except MemoryError:  # Celery would stop the whole worker
            log.exception("out_of_memory")
