"""/api/v1/marks"""

import msgspec
from flask import Response

from service import triage
from service.access import backend
from service.api import requests
from service.api.routing import blueprint, body, download, gives, project, takes

routes = blueprint("marks", "Root causes that need no more triage, in any of the project's experiments")


@routes.route("/marks")
@gives(json="Marks")
def export() -> Response:
    """Get all marks and overrides, as a file for `rundiff batch --marks`"""
    return download(msgspec.json.encode(triage.marks(backend(), project())), "application/json")


@routes.route("/marks/<root_cause>", methods=["PUT"])
@takes(json=requests.NewMark)
@gives(json="Mark")
def mark(root_cause: str) -> Response:
    """Mark a root cause as known, expected or noise"""
    marked = triage.set_mark(backend(), project(), root_cause, **body(json=requests.NewMark))
    return download(msgspec.json.encode(marked), "application/json")


@routes.route("/marks/<root_cause>", methods=["DELETE"])
@routes.response(204)
def clear(root_cause: str) -> None:
    """Take a mark away"""
    triage.clear_mark(backend(), project(), root_cause)
