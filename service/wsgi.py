"""The application under gunicorn."""

import logging
import socket
from typing import Any

from celery.platforms import set_pdeathsig  # type: ignore[attr-defined]
from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from service.addresses import is_loopback
from service.app import create_app
from service.backend import Backend
from service.settings import Settings

THREADS = 256  # a long poll holds one


def run(settings: Settings, listener: socket.socket, grace_seconds: int) -> None:
    """Serve on a socket that is already bound, until SIGTERM."""
    loopback = is_loopback(listener.getsockname()[0])
    _Server(
        settings,
        loopback,
        bind=f"fd://{listener.detach()}",
        worker_class="gthread",
        threads=THREADS,
        graceful_timeout=grace_seconds,
        control_socket_disable=True,
        logger_class=_SharedLog,
        post_worker_init=_tie_to_server,
    ).run()


class _Server(BaseApplication):
    def __init__(self, settings: Settings, loopback: bool, **options: object) -> None:
        self._settings = settings
        self._loopback = loopback
        self._options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return create_app(Backend(self._settings), loopback=self._loopback)


class _SharedLog(Logger):
    """Sends gunicorn's warnings to the service's log."""

    def setup(self, cfg: object) -> None:
        self.error_log.propagate = True
        self.error_log.setLevel(logging.WARNING)


def _tie_to_server(worker: Any) -> None:
    set_pdeathsig("SIGKILL")
    worker.wsgi.config["IS_STOPPING"] = lambda: not worker.alive
