"""Who is calling, and how often. The API and the pages share these guards."""

import hmac
from urllib.parse import urlsplit

from flask import Flask, Response, current_app, g, request, session
from flask_limiter import Limiter
from msgspec import Struct
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from service import tokens
from service.addresses import is_loopback
from service.backend import Backend
from service.tokens import DEFAULT_PROJECT, Token

SESSION_TOKEN = "token_id"
"""Where a page's session keeps the id of the token that signed in."""

_UNGUARDED = ("/healthz", "/readyz")


class Caller(Struct, frozen=True):
    project: str
    can_write: bool


def backend() -> Backend:
    found: Backend = current_app.extensions["rundiff"]
    return found


def tokens_required() -> bool:
    return bool(current_app.config["TOKENS_REQUIRED"])


def guard(app: Flask, backend: Backend) -> None:
    app.before_request(_refuse_foreign_sites)
    redis_url = backend.settings.broker_url
    app.extensions["rundiff.limiter"] = Limiter(
        _rate_limit_key,
        app=app,
        application_limits=[backend.settings.rate_limit],
        application_limits_exempt_when=lambda: request.path in _UNGUARDED,
        storage_uri=redis_url or "memory://",
        storage_options={"socket_timeout": 1, "socket_connect_timeout": 1} if redis_url else {},
        in_memory_fallback_enabled=True,
        headers_enabled=True,
    )
    # Flask-Limiter adds Retry-After to every answer, and some clients then hold back. This runs after it.
    app.after_request_funcs[None].insert(0, _drop_needless_retry_after)


def caller() -> Caller:
    """The caller of an API route, who must be allowed to do what the request's method does."""
    token = _bearer_token()
    if token is None and (tokens_required() or _bearer_secret()):
        raise Unauthorized(
            "the token is unknown or revoked" if _bearer_secret() else "send a token as `Authorization: Bearer TOKEN`",
            www_authenticate=WWWAuthenticate("bearer"),
        )
    found = Caller(token.project, token.can_write) if token else Caller(DEFAULT_PROJECT, can_write=True)
    if request.method not in ("GET", "HEAD", "OPTIONS") and not found.can_write:
        raise Forbidden("this token may only read")
    return found


def is_operator() -> bool:
    expected, shown = backend().settings.metrics_token, _bearer_secret()
    return bool(expected and shown and hmac.compare_digest(expected.encode(), shown.encode()))


def _bearer_secret() -> str | None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def _bearer_token() -> Token | None:
    if "bearer_token" not in g:
        secret = _bearer_secret()
        g.bearer_token = tokens.by_secret(backend(), secret) if secret else None
    token: Token | None = g.bearer_token
    return token


def _rate_limit_key() -> str:
    token = _bearer_token()
    return token.id if token else session.get(SESSION_TOKEN) or request.remote_addr or ""


def _refuse_foreign_sites() -> None:
    """With no token to ask for, a page on another site could otherwise call us through its visitor's browser."""
    if tokens_required():
        return
    if not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
        raise Forbidden("the Host header is not this machine; to serve under a name, set RUNDIFF_PUBLIC_URL")
    if request.origin and request.origin.partition("://")[2] != request.host:
        raise Forbidden("the Origin header names another site")


def _drop_needless_retry_after(response: Response) -> Response:
    if response.status_code < 429:
        response.headers.remove("Retry-After")
    return response
