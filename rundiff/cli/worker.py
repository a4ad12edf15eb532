"""`rundiff worker`"""

from pathlib import Path

import click

from rundiff.cli.cores import usable_cores
from rundiff.cli.serve import data_dir_option


@click.command("worker")
@data_dir_option
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    default=usable_cores,
    help="Pairs judged at once.  [default: one for each core]",
)
def command(data_dir: Path, workers: int) -> None:
    """Judge pairs and deliver webhooks for a service, until Ctrl-C.

    Give it the service's RUNDIFF_* settings. With no RUNDIFF_BROKER_URL, give it the service's data folder too.
    """
    from service.backend import prepare
    from service.logging import configure_logging
    from service.settings import load_settings
    from workers.supervisor import supervise, worker_parts

    configure_logging()
    settings = load_settings(data_dir)
    prepare(settings)
    supervise(worker_parts(settings, workers))
