"""Logs named on the command line."""

from collections.abc import Sequence

import click

from rundiff.errors import LogTooLargeError
from rundiff.read.decode import MAX_LOG_BYTES, too_large
from rundiff.report import Side

LOG = click.Path(exists=True, dir_okay=False, allow_dash=True)

job_option = click.option("--job", metavar="NAME", help="The job to read from the output of `gh run view --log`.")
baseline_job_option = click.option(
    "--baseline-job", metavar="NAME", help="The baseline's job, if it is not that of --job."
)
rerun_option = click.option(
    "--rerun", "reruns", type=LOG, multiple=True, metavar="LOG", help="A further attempt of the candidate."
)
baseline_rerun_option = click.option(
    "--baseline-rerun", "baseline_reruns", type=LOG, multiple=True, metavar="LOG", help="One of the baseline."
)
max_bytes_option = click.option(
    "--max-log-bytes",
    "max_bytes",
    type=click.IntRange(min=1),
    metavar="N",
    default=MAX_LOG_BYTES,
    envvar="RUNDIFF_MAX_LOG_BYTES",
    show_envvar=True,
    help="Refuse a log that unpacks to more than this.  [default: 256 MiB]",
)


def load(paths: Sequence[str], max_bytes: int) -> list[bytes]:
    """The content of each file. "-" is standard input."""
    if paths.count("-") > 1:
        raise click.UsageError("only one log can come from standard input")
    logs = []
    for path in paths:
        with click.open_file(path, "rb") as file:
            logs.append(file.read(max_bytes + 1))
        if len(logs[-1]) > max_bytes:
            raise LogTooLargeError(too_large(max_bytes), path)
    return logs


def load_sides(baselines: Sequence[str], candidates: Sequence[str], max_bytes: int) -> dict[Side, list[bytes]]:
    logs = load([*baselines, *candidates], max_bytes)
    return {"baseline": logs[: len(baselines)], "candidate": logs[len(baselines) :]}
