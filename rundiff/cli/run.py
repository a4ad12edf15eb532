"""`rundiff run`: make the logs, then compare them."""

import os
import signal
from pathlib import Path

import click

from rundiff.cli.output import allow_untested_option, exit_code, format_option, rules_option, show, to_show
from rundiff.cli.save import save, save_option, wants_logs
from rundiff.cli.submit import SERVER_SECONDS, ask_server, check_server, tell
from rundiff.engine import MAX_ATTEMPTS, parse_sides
from rundiff.judge.context import Context
from rundiff.judge.rule import RuleSet


def _not_blank(ctx: click.Context, param: click.Parameter, command: str) -> str:
    if not command.strip():
        raise click.BadParameter("the command is empty")
    return command


@click.command("run")
@click.option("--baseline", required=True, metavar="COMMAND", callback=_not_blank, help="What is known to work.")
@click.option("--candidate", required=True, metavar="COMMAND", callback=_not_blank, help="What is under test.")
@click.option(
    "--attempts",
    type=click.IntRange(1, MAX_ATTEMPTS),
    default=5,
    show_default=True,
    help="The most times that each command runs.",
)
@click.option(
    "--timeout",
    type=click.IntRange(min=1),
    default=3600,
    show_default=True,
    metavar="SECONDS",
    help="The time limit of one attempt.",
)
@click.option(
    "--logs",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="rundiff-logs",
    show_default=True,
    help="Where to keep the logs. Those of an earlier run are replaced.",
)
@click.option("--server", metavar="URL", callback=check_server, help="Submit the logs, and report its verdict.")
@format_option
@save_option
@rules_option
@allow_untested_option
@click.pass_context
def command(
    ctx: click.Context,
    baseline: str,
    candidate: str,
    attempts: int,
    timeout: int,
    folder: Path,
    server: str | None,
    format: str,
    saves: tuple[Path, ...],
    rules: RuleSet,
    allow_untested: bool,
) -> None:
    """Run two commands and compare their logs.

    Each is a shell command, such as 'cargo +beta test'. They run again for as long as that could change the
    verdict. Exits as `diff` does.
    """
    from rundiff.runner.compare import compare_commands

    if os.name != "posix":
        raise click.ClickException("`rundiff run` needs Linux or macOS. Save the two logs, and use `rundiff diff`.")
    # A command has a session of its own, so a signal for this process would otherwise leave it running.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)

    report, logs = compare_commands(
        {"baseline": baseline, "candidate": candidate},
        Context(rules=rules),
        folder=folder,
        attempts=attempts,
        seconds=timeout,
        tell=tell,
    )
    if server:
        report = ask_server(server, logs, {}, SERVER_SECONDS)
    shown = to_show(*parse_sides(logs["baseline"], logs["candidate"])) if wants_logs(format, saves) else None
    show(report, format, shown)
    save(report, saves, shown)
    ctx.exit(exit_code(report, allow_untested))
