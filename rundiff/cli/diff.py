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
from rundiff.cli.output import allow_untested_option, exit_code, format_option, rules_option, show, to_show
from rundiff.engine import parse_sides
from rundiff.judge.context import Context
from rundiff.judge.rule import RuleSet
from rundiff.judge.verdict import judge


@click.command("diff")
@click.argument("baseline", type=LOG)
@click.argument("candidate", type=LOG)
@rerun_option
@baseline_rerun_option
@format_option
@job_option
@baseline_job_option
@rules_option
@allow_untested_option
@max_bytes_option
@click.pass_context
def command(
    ctx: click.Context,
    baseline: str,
    candidate: str,
    reruns: tuple[str, ...],
    baseline_reruns: tuple[str, ...],
    format: str,
    job: str | None,
    baseline_job: str | None,
    rules: RuleSet,
    allow_untested: bool,
    max_bytes: int,
) -> None:
    """Compare two logs, and say whether a regression is genuine.

    A log may be compressed, and "-" reads one from standard input. The exit status is 1 for a genuine regression,
    3 if the candidate went untested, 2 for an error, and 0 otherwise.
    """
    logs = load_sides([baseline, *baseline_reruns], [candidate, *reruns], max_bytes)
    before, after = parse_sides(logs["baseline"], logs["candidate"], baseline_job or job, job, max_bytes)
    report = judge(before, after, Context(rules=rules))
    show(report, format, to_show(before, after))
    ctx.exit(exit_code(report, allow_untested))
