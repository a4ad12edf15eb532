import click

from rundiff.cli.logs import LOG, job_option, load, max_bytes_option
from rundiff.cli.output import allow_untested_option, exit_code, format_option, rules_option, show
from rundiff.engine import parse_sides
from rundiff.judge.context import Context
from rundiff.judge.rule import RuleSet
from rundiff.judge.verdict import judge
from rundiff.log import Log


@click.command("diff")
@click.argument("baseline", type=LOG)
@click.argument("candidate", type=LOG)
@click.option("--rerun", "reruns", type=LOG, multiple=True, metavar="LOG", help="A further attempt of the candidate.")
@click.option(
    "--baseline-rerun", "baseline_reruns", type=LOG, multiple=True, metavar="LOG", help="One of the baseline."
)
@format_option
@job_option
@click.option("--baseline-job", metavar="NAME", help="The baseline's job, if it is not that of --job.")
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
    logs = load([baseline, *baseline_reruns, candidate, *reruns], max_bytes)
    split = 1 + len(baseline_reruns)
    before, after = parse_sides(logs[:split], logs[split:], baseline_job or job, job, max_bytes)
    report = judge(before, after, Context(rules=rules))
    baselines, candidates = ([Log(text=run.text) for run in runs] for runs in (before, after))
    show(report, format, {"baseline": baselines, "candidate": candidates})
    ctx.exit(exit_code(report, allow_untested))
