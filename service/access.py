"""Who is calling, and how often. The API and the pages share these guards."""

import hmac
import math
import time
from functools import partial
from urllib.parse import urlsplit

import limits
from flask import Flask, current_app, g, request, session
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter, RateLimiter
from msgspec import Struct
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, TooManyRequests, Unauthorized

from service import tokens
from service.addresses import is_loopback
from service.backend import Backend
from service.tokens import DEFAULT_PROJECT, Token

SESSION_TOKEN = "token_id"
"""Where a page's session keeps the id of the token that signed in."""

PROBES = ("/healthz", "/readyz")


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
    # Counted in this process alone, so that no fault of Redis can fail or slow a request.
    counts = FixedWindowRateLimiter(MemoryStorage())
    app.before_request(partial(_limit_rate, counts, limits.parse_many(backend.settings.rate_limit)))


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


def _limit_rate(counts: RateLimiter, rates: list[limits.RateLimitItem]) -> None:
    if request.path in PROBES:
        return
    token = _bearer_token()
    key = token.id if token else session.get(SESSION_TOKEN) or request.remote_addr or ""
    for rate in rates:
        if not counts.hit(rate, key):
            seconds = math.ceil(counts.get_window_stats(rate, key).reset_time - time.time())
            raise TooManyRequests(f"too many requests: the limit is {rate}", retry_after=max(seconds, 1))


def _refuse_foreign_sites() -> None:
    """With no token to ask for, a page on another site could otherwise call us through its visitor's browser."""
    if tokens_required():
        return
    if not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
        raise Forbidden("the Host header is not this machine; to serve under a name, set RUNDIFF_PUBLIC_URL")
    if request.origin and request.origin.partition("://")[2] != request.host:
        raise Forbidden("the Origin header names another site")
