"""The application under gunicorn."""

import json
import logging
import socket
from contextlib import suppress
from typing import Any

from celery.platforms import set_pdeathsig  # type: ignore[attr-defined]
from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.http.errors import ParseException
from gunicorn.workers.gthread import ThreadWorker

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
        worker_class=_Worker,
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


class _Worker(ThreadWorker):
    def handle_error(self, req: object, client: socket.socket, addr: object, exc: Exception) -> None:
        """gunicorn answers a malformed request in HTML, and logs the header at fault, which may hold a token."""
        if not isinstance(exc, ParseException):
            super().handle_error(req, client, addr, exc)
            return
        message = f"the request is malformed, or its URL or headers are too long ({type(exc).__name__})"
        body = json.dumps({"code": 400, "status": "Bad Request", "message": message, "errors": {}})
        head = f"Connection: close\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        with suppress(OSError):
            client.sendall(f"HTTP/1.1 400 Bad Request\r\n{head}\r\n\r\n{body}".encode())


class _SharedLog(Logger):
    """Sends gunicorn's warnings to the service's log."""

    def setup(self, cfg: object) -> None:
        self.error_log.propagate = True
        self.error_log.setLevel(logging.WARNING)


def _tie_to_server(worker: Any) -> None:
    set_pdeathsig("SIGKILL")
    worker.wsgi.config["IS_STOPPING"] = lambda: not worker.alive
