"""Signing in with a token. The cookie holds only the token's id, so revoking the token ends its sessions."""

from flask import Blueprint, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import ValidationError, validate_csrf
from msgspec import Struct
from werkzeug.exceptions import Forbidden

from service import tokens
from service.access import SESSION_TOKEN, backend, tokens_required
from service.tokens import DEFAULT_PROJECT
from service.web.pages import here, next_address, render_page

MAX_FORM_BYTES = 64 * 1024

routes = Blueprint("session", __name__)


class Visitor(Struct, frozen=True):
    project: str
    can_write: bool
    token_id: str | None = None


def guarded(name: str) -> Blueprint:
    """Pages that need a visitor, and whose forms need one who may write."""
    pages = Blueprint(name, __name__)
    pages.before_request(_admit)
    return pages


def project() -> str:
    visitor: Visitor = g.visitor
    return visitor.project


def identify() -> None:
    """Set `g.visitor`, which is None for someone who must sign in."""
    if SESSION_TOKEN in session:
        token = tokens.by_id(backend(), session[SESSION_TOKEN])
        g.visitor = token and Visitor(token.project, token.can_write, token.id)
    else:
        g.visitor = None if tokens_required() else Visitor(DEFAULT_PROJECT, can_write=True)


@routes.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        identify()
        if g.visitor is None:  # on loopback, this leaves a revoked token's holder where anyone else is
            session.pop(SESSION_TOKEN, None)
        return render_page("sign_in.html", refused=False)
    _check_small_form()
    token = tokens.by_secret(backend(), request.form.get("token", "").strip())
    if token is None:
        return render_page("sign_in.html", refused=True), 403
    session.clear()
    session[SESSION_TOKEN] = token.id
    session.permanent = True
    return redirect(next_address(url_for("web.front.index")), 303)


@routes.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    _check_small_form()
    session.clear()
    return redirect(url_for("web.front.index"), 303)


def _admit() -> ResponseReturnValue | None:
    identify()
    reads = request.method in ("GET", "HEAD", "OPTIONS")
    if g.visitor is None:
        return redirect(url_for("web.session.sign_in", next=here() if reads else None), 303)
    if not reads:
        if not g.visitor.can_write:
            raise Forbidden("this token may only read")
        _check_origin()
    return None


def _check_small_form() -> None:
    """Anyone may send this form, so it may not be as large as a pair of logs."""
    request.max_content_length = MAX_FORM_BYTES
    _check_origin()


def _check_origin() -> None:
    try:
        validate_csrf(request.form.get("csrf_token"))
    except ValidationError:
        raise Forbidden("this form has expired, or came from another site; reload its page and try again") from None
