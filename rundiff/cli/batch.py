"""`rundiff batch`: judge a whole experiment, and group its regressions by root cause."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rundiff.cli.cores import usable_cores
from rundiff.cli.logs import max_bytes_option
from rundiff.cli.output import EXIT_REGRESSION, rules_option
from rundiff.errors import RundiffError
from rundiff.judge.context import Context
from rundiff.judge.rule import RuleSet
from rundiff.report import Verdict

if TYPE_CHECKING:
    from collections.abc import Iterator

    from rundiff.experiment.pair import Pair
    from rundiff.experiment.summary import Summary

_SOURCE = click.Path(exists=True, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, writable=True, path_type=Path)


@click.command("batch")
@click.argument("path", type=_SOURCE)
@click.option("--format", type=click.Choice(["text", "json", "markdown", "html"]), default="text", show_default=True)
@click.option("--output-dir", type=_FOLDER, help="Also write the summary, draft bug reports and retry list here.")
@click.option("--rerun", "reruns", type=_SOURCE, multiple=True, help="A later experiment that retried these packages.")
@click.option("--marks", "marks_file", type=_FILE, help="Root causes already triaged, and overruled verdicts.")
@click.option("--results", type=_FILE, help="The runner's own results, if they are not in PATH.")
@click.option("--baseline-toolchain", metavar="NAME", help="For logs named by toolchain that do not tell their side.")
@rules_option
@click.option("--jobs", "-j", type=click.IntRange(1, 512), help="Processes that judge.  [default: one for each core]")
@max_bytes_option
@click.pass_context
def command(
    ctx: click.Context,
    path: Path,
    format: str,
    output_dir: Path | None,
    reruns: tuple[Path, ...],
    marks_file: Path | None,
    results: Path | None,
    baseline_toolchain: str | None,
    rules: RuleSet,
    jobs: int | None,
    max_bytes: int,
) -> None:
    """Judge many pairs, and group the regressions by root cause.

    PATH is a folder with baseline.log and candidate.log in a subfolder for each pair, a tar of one, a log archive
    or report folder of Crater, or a PkgEval job.

    Exits 1 if any pair is a genuine regression, and 2 if none could be read.
    """
    from tqdm import tqdm

    from rundiff.experiment import output
    from rundiff.experiment.marks import Marks, load_marks
    from rundiff.experiment.pool import judge_pairs
    from rundiff.experiment.sources.layouts import clean

    marks = load_marks(marks_file) if marks_file else Marks()
    if output_dir:
        output_dir.mkdir(parents=True, exist_ok=True)  # a wrong path should not cost the whole run
    pairs = _pairs(path, reruns, results, baseline_toolchain, max_bytes)
    judged = judge_pairs(pairs, Context(rules=rules), jobs=jobs or usable_cores(), max_bytes=max_bytes)
    streams_to_terminal = format == "json" and sys.stdout.isatty()
    with tqdm(judged, unit=" pairs", leave=False, disable=streams_to_terminal or None) as progress:
        json = sys.stdout.buffer if format == "json" else None
        summary = output.collect(clean(path.resolve().name), progress, marks, json)
    if format != "json":
        click.echo(output.render(summary, format), nl=False)
    if output_dir:
        output.write_folder(summary, output_dir)
    ctx.exit(_exit_code(summary))


def _pairs(
    path: Path, reruns: tuple[Path, ...], results: Path | None, baseline: str | None, max_bytes: int
) -> Iterator[Pair]:
    from rundiff.experiment.pair import SourceError
    from rundiff.experiment.reruns import with_reruns
    from rundiff.experiment.sources import read_pairs

    def read(source: Path, results: Path | None = None) -> Iterator[Pair]:
        try:
            yield from read_pairs(source, results=results, baseline=baseline, max_bytes=max_bytes)
        except SourceError as error:
            raise SourceError(f"{source}: {error}") from error

    pairs = read(path, results)
    for number, rerun in enumerate(reruns, 1):
        pairs = with_reruns(pairs, read(rerun), f"rerun {number}")
    return pairs


def _exit_code(summary: Summary) -> int:
    if len(summary.unreadable) == summary.total:
        raise RundiffError("no pair could be read")
    return EXIT_REGRESSION if summary.verdicts[Verdict.GENUINE_REGRESSION] else 0
