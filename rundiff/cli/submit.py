"""`rundiff submit`: have a server compare two logs."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from rundiff.cli.logs import (
    LOG,
    baseline_job_option,
    baseline_rerun_option,
    job_option,
    load_sides,
    max_bytes_option,
    rerun_option,
)
from rundiff.cli.output import allow_untested_option, exit_code, format_option, show, to_show
from rundiff.cli.save import save, save_option, wants_logs
from rundiff.engine import parse_sides
from rundiff.render.plain import printable
from rundiff.report import Report, Side

SERVER_SECONDS = 600


def tell(message: str) -> None:
    click.echo(printable(message), err=True)


def check_server(ctx: click.Context, param: click.Parameter, server: str | None) -> str | None:
    from rundiff.client import base_url

    return None if server is None else base_url(server)


def ask_server(server: str, logs: Mapping[Side, Sequence[bytes]], fields: Mapping[str, str], seconds: int) -> Report:
    from rundiff.client import Client

    client = Client(server, os.environ.get("RUNDIFF_TOKEN"), seconds=seconds, tell=tell)
    id = client.submit(logs, fields)
    tell(f"Submitted: {client.page(id)}")
    return client.wait(id)


def _as_json(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> str | None:
    if not all(pair.find("=") > 0 for pair in pairs):
        raise click.BadParameter("write each as KEY=VALUE")
    return json.dumps(dict(pair.split("=", 1) for pair in pairs)) if pairs else None


@click.command("submit")
@click.argument("baseline", type=LOG)
@click.argument("candidate", type=LOG)
@click.option("--server", required=True, metavar="URL", callback=check_server, help="The server's address.")
@rerun_option
@baseline_rerun_option
@job_option
@baseline_job_option
@click.option("--package", metavar="NAME", help="The package, in place of what the logs say.")
@click.option("--baseline-toolchain", metavar="NAME", help="The baseline's toolchain, in place of what its log says.")
@click.option("--candidate-toolchain", metavar="NAME", help="Likewise for the candidate.")
@click.option("--metadata", metavar="KEY=VALUE", multiple=True, callback=_as_json, help="Such as a commit. Repeatable.")
@click.option("--webhook-url", metavar="URL", help="Where to post the verdict, signed with RUNDIFF_WEBHOOK_SECRET.")
@click.option(
    "--timeout",
    type=click.IntRange(min=1),
    default=SERVER_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="How long to try and to wait, in all.",
)
@format_option
@save_option
@allow_untested_option
@max_bytes_option
@click.pass_context
def command(
    ctx: click.Context,
    /,
    baseline: str,
    candidate: str,
    server: str,
    reruns: tuple[str, ...],
    baseline_reruns: tuple[str, ...],
    job: str | None,
    baseline_job: str | None,
    timeout: int,
    format: str,
    saves: tuple[Path, ...],
    allow_untested: bool,
    max_bytes: int,
    **given: str | None,
) -> None:
    """Have a server compare two logs.

    Sends the token in RUNDIFF_TOKEN, waits for the report, prints it, and exits as `diff` does.
    """
    logs = load_sides([baseline, *baseline_reruns], [candidate, *reruns], max_bytes)
    given |= {"baseline_job": baseline_job or job, "candidate_job": job}
    if given["webhook_url"]:
        given["webhook_secret"] = os.environ.get("RUNDIFF_WEBHOOK_SECRET")
    report = ask_server(server, logs, {name: value for name, value in given.items() if value}, timeout)
    shown = None
    if wants_logs(format, saves):
        runs = parse_sides(logs["baseline"], logs["candidate"], baseline_job or job, job, max_bytes)
        shown = to_show(*runs)
    show(report, format, shown)
    save(report, saves, shown)
    ctx.exit(exit_code(report, allow_untested))
