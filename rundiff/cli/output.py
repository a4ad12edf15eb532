"""What the commands that give a verdict share: their options, the printing, and the exit status."""

import os
from collections.abc import Mapping, Sequence

import click

from rundiff.judge.rule import RuleSet
from rundiff.log import Log
from rundiff.render import text
from rundiff.render.formats import MEDIA_TYPES, render
from rundiff.report import Report, Side, Verdict
from rundiff.run import Run

EXIT_REGRESSION = 1
EXIT_UNTESTED = 3


def _load_rules(ctx: click.Context, param: click.Parameter, path: str | None) -> RuleSet:
    if not path:
        return RuleSet()
    from rundiff.judge.team import load_rules

    return load_rules(path)


format_option = click.option("--format", type=click.Choice(list(MEDIA_TYPES)), default="text", show_default=True)
rules_option = click.option(
    "--rules",
    metavar="FILE",
    envvar="RUNDIFF_RULES",
    show_envvar=True,
    callback=_load_rules,
    help="A TOML file of the team's noise patterns and flaky tests.",
)
allow_untested_option = click.option(
    "--allow-untested", is_flag=True, help="Exit with 0, not 3, when the candidate went untested."
)


def to_show(baselines: Sequence[Run], candidates: Sequence[Run]) -> dict[Side, list[Log]]:
    sides: dict[Side, Sequence[Run]] = {"baseline": baselines, "candidate": candidates}
    return {side: [Log(text=run.text) for run in runs] for side, runs in sides.items()}


def show(report: Report, format: str, logs: Mapping[Side, Sequence[Log]] | None = None) -> None:
    if format == "text":
        echo(text.render(report, colour=True))
    else:
        click.echo(render(report, format, logs).encode(), nl=False)


def echo(styled: str) -> None:
    """Print, in colour only on a terminal and unless NO_COLOR is set."""
    click.echo(styled, nl=False, color=False if os.environ.get("NO_COLOR") else None)


def exit_code(report: Report, allow_untested: bool) -> int:
    if report.verdict is Verdict.GENUINE_REGRESSION:
        return EXIT_REGRESSION
    return EXIT_UNTESTED if report.untested and not allow_untested else 0
