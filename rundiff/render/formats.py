"""The formats of a report. Each is the `render` of a module here, imported when it is asked for."""

import importlib

from rundiff.report import Report

MEDIA_TYPES = {
    "text": "text/plain",
    "json": "application/json",
    "markdown": "text/markdown",
    "html": "text/html",
    "junit": "application/xml",
    "sarif": "application/sarif+json",
}


def render(report: Report, format: str) -> str:
    """The report in one of `MEDIA_TYPES`' formats."""
    rendered: str = importlib.import_module(f"rundiff.render.{format}").render(report)
    return rendered
