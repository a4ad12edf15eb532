"""A page as one file, which holds its style and script and forbids all others."""

import base64
import hashlib
from importlib.resources import files

from markupsafe import Markup

from rundiff.render.html.environment import create_environment

_ENVIRONMENT = create_environment()


def render_file(template: str, **context: object) -> str:
    static = files("rundiff.render.html") / "static"
    style = (static / "rundiff.css").read_text("utf-8")
    script = (static / "rundiff.js").read_text("utf-8")
    policy = (
        f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    page = _ENVIRONMENT.get_template(template)
    return page.render(policy=policy, style=Markup(style), script=Markup(script), **context)


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
