"""Every error as JSON of one shape: a `message`, and in `errors` the reasons for each field at fault."""

import errno
from collections.abc import Iterator, Mapping
from http import HTTPStatus

import structlog
from flask import Flask, Response, jsonify, request
from marshmallow import ValidationError
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from service.errors import RefusalError
from service.store.database import UNAVAILABLE, fault_of, is_disk_full

log = structlog.get_logger()


def register(app: Flask) -> None:
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(RefusalError, _refusal)
    app.register_error_handler(ValidationError, _invalid)
    for kind in (*UNAVAILABLE, OSError):
        app.register_error_handler(kind, _outage)


def _answer(code: int, message: str, errors: Mapping[str, list[str]] | None = None) -> Response:
    response = jsonify(code=code, status=HTTPStatus(code).phrase, message=message, errors=errors or {})
    response.status_code = code
    return response


def _refusal(error: RefusalError) -> Response:
    return _answer(error.status, str(error), {error.field: [error.reason]} if error.field else None)


def _invalid(error: ValidationError) -> Response:
    errors = {field: list(_reasons(reasons)) for field, reasons in error.messages_dict.items()}
    return _answer(422, "; ".join(f"{field}: {' '.join(reasons)}" for field, reasons in errors.items()), errors)


def _reasons(messages: object) -> Iterator[str]:
    if isinstance(messages, dict | list):
        for nested in messages.values() if isinstance(messages, dict) else messages:
            yield from _reasons(nested)
    else:
        yield str(messages)


def _http_error(error: HTTPException) -> Response:
    if by_location := getattr(error, "data", {}).get("messages"):  # from webargs
        return _invalid(ValidationError(next(iter(by_location.values()))))
    message = error.description or error.name
    if isinstance(error, RequestEntityTooLarge):
        message = (
            f"the request is past the limit of {request.max_content_length:,} bytes or {request.max_form_parts:,} parts"
        )
    response = _answer(error.code or 500, message)
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response


def _outage(error: Exception) -> Response:
    log.error("storage_unavailable", error=fault_of(error))
    if is_disk_full(error) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        response = _answer(507, "the server's disk is full, so nothing of this request was stored")
    else:
        response = _answer(503, "the server cannot use its storage just now; try again")
    response.headers["Retry-After"] = "5"
    return response
