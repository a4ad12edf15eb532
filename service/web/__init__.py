"""The web pages. They are rendered here, from the engine's templates, and call what the API calls."""

from datetime import timedelta

from flask import Blueprint, Flask, Response

from service.backend import Backend
from service.web import comparisons, docs, experiments, front, logs, session
from service.web.pages import render_page

_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

_site = Blueprint("web", __name__, static_folder="static", static_url_path="/static/site")
_assets = Blueprint("assets", "rundiff.render.html", static_folder="static", static_url_path="/static")

for _routes in (
    _assets,
    session.routes,
    front.routes,
    comparisons.routes,
    logs.routes,
    experiments.routes,
    docs.routes,
):
    _site.register_blueprint(_routes)


def register(app: Flask) -> None:
    """Add the pages to an app that already has the API."""
    backend: Backend = app.extensions["rundiff"]
    app.config.update(
        SESSION_COOKIE_NAME="rundiff",
        SESSION_COOKIE_SAMESITE="Lax",  # a link in a chat or a mail should open signed in
        SESSION_COOKIE_SECURE=(backend.settings.public_url or "").startswith("https:"),
        SESSION_REFRESH_EACH_REQUEST=False,  # or a slow answer could undo a sign-out
        PERMANENT_SESSION_LIFETIME=timedelta(days=14),
        WTF_CSRF_TIME_LIMIT=None,  # a triage page stays open for hours
    )
    app.register_blueprint(_site)


@_site.after_request
def _protect(response: Response) -> Response:
    response.headers.setdefault("Content-Security-Policy", _POLICY)
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers["Referrer-Policy"] = "same-origin"
    return response


@_site.after_request
def _error_as_page(response: Response) -> Response:
    """The API's handlers word every error. Here their answer becomes a page, with its status and headers."""
    if response.status_code >= 400 and response.is_json:
        error = response.get_json()
        response.set_data(render_page("error.html", heading=error["status"], reason=error["message"]))
        response.mimetype = "text/html"
    return response
