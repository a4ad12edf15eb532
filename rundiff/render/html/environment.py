"""The templates, for static files and the service alike."""

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rundiff.experiment.markdown import draft
from rundiff.experiment.wording import headline, loose_ends
from rundiff.plural import counted
from rundiff.render.html import highlight, wording
from rundiff.render.html.log_view import MAX_LISTED
from rundiff.render.plain import printable


def create_environment(*loaders: BaseLoader) -> Environment:
    """An environment that escapes every value. Templates of `loaders` can extend and import the built-in ones."""
    environment = Environment(
        loader=ChoiceLoader([*loaders, PackageLoader("rundiff.render.html")]),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        label=wording.label,
        sign=wording.sign,
        number=wording.number,
        counted=counted,
        headline=headline,
        loose_ends=loose_ends,
        highlight=highlight.highlight,
        highlight_line=highlight.highlight_line,
        prose=highlight.prose,
    )
    environment.globals.update(MAX_LISTED=MAX_LISTED, draft=draft)
    return environment


def _printable(value: object) -> object:
    """Escaping leaves the characters that reverse the text around them."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
