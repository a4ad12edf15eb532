"""A client of the service: posts a pair of logs and waits for the report, through restarts and rate limits."""

import gzip
import random
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from urllib.parse import quote

import msgspec
import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader, LocationParseError, SSLError

from rundiff.errors import RundiffError
from rundiff.read.decode import COMPRESSED
from rundiff.report import Report, Side
from rundiff.version import __version__

_COMPARISONS = "/api/v1/comparisons"
_POLL_SECONDS = 25  # under the idle limit of common proxies
_SOCKET_SECONDS = 60
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 15
_FEW_TRIES = 6  # about 15 s, for what may never pass: a server that has not answered once, or a fault in it
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504, 507)


class ServiceError(RundiffError):
    """The server cannot be reached, refuses the call, or has no report to give."""


class _Comparison(msgspec.Struct, frozen=True):
    id: str
    status: str
    report: Report | None = None
    error: str | None = None


class _Refusal(msgspec.Struct, frozen=True):
    message: str


class Client:
    """One conversation with a server, which must be over within `seconds`. `tell` hears of each retry."""

    def __init__(self, server: str, token: str | None, *, seconds: float, tell: Callable[[str], None]) -> None:
        self._server = base_url(server)
        self._headers = {"User-Agent": f"rundiff/{__version__}", **_authorization(token)}
        self._deadline = time.monotonic() + seconds
        self._tell = tell
        self._pool = urllib3.PoolManager(retries=False)  # so no redirect takes the logs elsewhere
        self._reached = False

    def submit(self, logs: Mapping[Side, Sequence[bytes]], fields: Mapping[str, str]) -> str:
        """Post the attempts of both sides. Returns the comparison's id."""
        files = [(side, (f"{side}.log", _compressed(log))) for side, attempts in logs.items() for log in attempts]
        body, content_type = urllib3.encode_multipart_formdata([*fields.items(), *files])
        # With the same key on every try, an answer that got lost makes no second job.
        headers = {"Content-Type": content_type, "Idempotency-Key": str(uuid.uuid4())}
        return self._call("POST", _COMPARISONS, body, headers).id

    def wait(self, id: str) -> Report:
        """The comparison's report, once it has one."""
        while (left := self._left()) > 0:
            next_poll = time.monotonic() + _FIRST_PAUSE  # a busy server may answer without waiting
            comparison = self._call("GET", f"{_COMPARISONS}/{quote(id)}?wait={min(_POLL_SECONDS, int(left))}")
            if comparison.status == "failed":
                raise ServiceError(f"the server could not compare the logs: {comparison.error}")
            if comparison.status == "done" and comparison.report:
                return comparison.report
            time.sleep(max(0, next_poll - time.monotonic()))
        raise ServiceError(f"no report in time; the server keeps the job at {self.page(id)}")

    def page(self, id: str) -> str:
        return f"{self._server}/comparisons/{quote(id)}"

    def _call(
        self, method: str, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> _Comparison:
        tries = faults = 0
        while True:
            tries += 1
            pause = min(_FIRST_PAUSE * 2 ** min(tries - 1, 10), _LONGEST_PAUSE) * random.uniform(0.8, 1)
            try:
                response = self._request(method, path, body, headers or {})
            except HTTPError as error:
                problem = f"cannot reach {self._server}: {error.__cause__ or error}"
                if not self._reached and (isinstance(error, SSLError) or tries >= _FEW_TRIES):
                    raise ServiceError(problem) from error
            else:
                self._reached = True
                faults += response.status == 500
                if response.status not in _PASSING_STATUSES or faults == _FEW_TRIES:
                    return _comparison(response)
                problem = _refusal(response)
                pause = max(pause, _retry_after(response))
            if pause > self._left():
                raise ServiceError(f"{problem}; no time is left to try again")
            self._tell(f"Trying again in {pause:.1f} s: {problem}")
            time.sleep(pause)

    def _request(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str]
    ) -> urllib3.BaseHTTPResponse:
        timeout = min(_SOCKET_SECONDS, max(self._left(), 0) + 1)
        return self._pool.request(
            method, self._server + path, body=body, headers={**self._headers, **headers}, timeout=timeout
        )

    def _left(self) -> float:
        return self._deadline - time.monotonic()


def base_url(server: str) -> str:
    """The base of the server's URLs. The error does not repeat the address, which may hold a password."""
    with suppress(LocationParseError):
        url = urllib3.util.parse_url(server)
        if url.scheme in ("http", "https") and url.host and not (url.auth or url.query or url.fragment):
            return url.url.rstrip("/")
    raise ServiceError("the server must be a URL such as https://rundiff.example.com, with no password or query")


def _authorization(token: str | None) -> dict[str, str]:
    token = (token or "").strip()
    if not (token.isascii() and token.isprintable()):  # http.client's own error would print it
        raise ServiceError("RUNDIFF_TOKEN holds characters that no token has")
    return {"Authorization": f"Bearer {token}"} if token else {}


def _compressed(log: bytes) -> bytes:
    return log if log.startswith(COMPRESSED) else gzip.compress(log, compresslevel=6)


def _comparison(response: urllib3.BaseHTTPResponse) -> _Comparison:
    if response.status not in (200, 202):
        raise ServiceError(_refusal(response))
    try:
        return msgspec.json.decode(response.data, type=_Comparison)
    except msgspec.DecodeError as error:
        raise ServiceError(f"the answer is not one of a rundiff server that this version knows ({error})") from error


def _refusal(response: urllib3.BaseHTTPResponse) -> str:
    problem = f"the server answered {response.status}"
    if location := response.get_redirect_location():
        return f"{problem}, a redirect to {location}: give that server's own address"
    with suppress(msgspec.DecodeError):
        problem += f": {msgspec.json.decode(response.data, type=_Refusal).message}"
    return f"{problem} (is RUNDIFF_TOKEN set to a write token?)" if response.status in (401, 403) else problem


def _retry_after(response: urllib3.BaseHTTPResponse) -> float:
    with suppress(InvalidHeader):
        return urllib3.Retry().get_retry_after(response) or 0
    return 0
