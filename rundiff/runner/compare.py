"""Runs both commands, and again for as long as that could change the verdict."""

from collections.abc import Callable, Mapping
from pathlib import Path

from rundiff.engine import parse
from rundiff.errors import LogError
from rundiff.judge.context import Context
from rundiff.judge.verdict import judge
from rundiff.report import Report, Side
from rundiff.run import Run
from rundiff.runner.logs import clear, log_path, record
from rundiff.runner.reruns import next_side


def compare_commands(
    commands: Mapping[Side, str],
    context: Context,
    *,
    folder: Path,
    attempts: int,
    seconds: float,
    tell: Callable[[str], None],
) -> tuple[Report, dict[Side, list[bytes]]]:
    """The report, and the log of each attempt. `tell` hears of each attempt as it starts and ends."""
    logs: dict[Side, list[bytes]] = {"baseline": [], "candidate": []}
    runs: dict[Side, list[Run]] = {"baseline": [], "candidate": []}

    def attempt(side: Side) -> None:
        number = len(runs[side]) + 1
        path = log_path(folder, side, number)
        tell(f"Running the {side}, attempt {number}, into {path}")
        logs[side].append(record(commands[side], path, seconds))
        try:
            runs[side].append(parse(logs[side][-1]))
        except LogError as error:
            raise LogError(error.reason, str(path)) from error
        tell(f"  The {side} {runs[side][-1].ending}.")

    clear(folder)
    attempt("baseline")
    side: Side | None = "candidate"
    while side:
        attempt(side)
        report = judge(runs["baseline"], runs["candidate"], context)
        side = next_side(report, runs["baseline"], runs["candidate"], attempts)
    return report, logs
