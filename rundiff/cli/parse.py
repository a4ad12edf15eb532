import click

from rundiff.cli.logs import LOG, job_option, load, max_bytes_option
from rundiff.cli.output import echo
from rundiff.engine import parse
from rundiff.render import json, text
from rundiff.run import RunSummary

_FIELDS = (*RunSummary.__struct_fields__, "ending", "steps", "diagnostics", "results", "dependencies")


@click.command("parse")
@click.argument("log", type=LOG)
@click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@job_option
@max_bytes_option
def command(log: str, format: str, job: str | None, max_bytes: int) -> None:
    """Show what one log says: its outcome, diagnostics and tests."""
    run = parse(load([log], max_bytes)[0], job=job, max_bytes=max_bytes)
    if format == "json":
        click.echo(json.render({field: getattr(run, field) for field in _FIELDS}).encode(), nl=False)
    else:
        echo(text.render_run(run))
