"""The GitHub Action's work: calls rundiff, then tells the job's log, summary and outputs what it found."""

import json
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from rundiff.cli.save import SUFFIXES
from rundiff.render.describe import UNTESTED, headline
from rundiff.render.formats import render
from rundiff.render.plain import printable
from rundiff.report import Report, Verdict


def main() -> None:
    allow_untested = given("allow_untested").lower()
    if allow_untested not in ("true", "false"):
        fail("allow-untested must be true or false.")
    report = compare(arguments())
    publish(report, Path(given("folder")).resolve())
    if report.verdict == Verdict.GENUINE_REGRESSION:
        annotate("error", f"{headline(report)}. {report.summary}")
        sys.exit(1)
    if report.untested:
        annotate("warning" if allow_untested == "true" else "error", f"{UNTESTED} {report.summary}")
        sys.exit(0 if allow_untested == "true" else 3)


def arguments() -> list[str]:
    logs = [given("baseline_log"), given("candidate_log")]
    if not any(logs):
        names = ("baseline", "candidate", "attempts", "timeout", "rules", "server")
        return ["run", "--format=json", f"--logs={given('folder')}", *options(*names)]
    if not all(logs):
        fail("Give both baseline-log and candidate-log, or neither.")
    if given("server"):
        return ["submit", "--format=json", *options("server"), "--", *logs]
    return ["diff", "--format=json", *options("rules"), "--", *logs]


def options(*names: str) -> list[str]:
    return [f"--{name}={given(name)}" for name in names if given(name)]


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip()


def compare(arguments: list[str]) -> Report:
    with verbatim():
        done = subprocess.run([sys.executable, "-P", "-m", "rundiff", *arguments], stdout=subprocess.PIPE, check=False)
    if done.returncode not in (0, 1, 3) or not done.stdout:
        fail("rundiff gave no verdict. The step's log says why.")
    return Report.from_dict(json.loads(done.stdout))


def publish(report: Report, folder: Path) -> None:
    with verbatim():
        print(render(report, "text"))
    folder.mkdir(parents=True, exist_ok=True)
    for suffix, format in SUFFIXES.items():
        (folder / f"report{suffix}").write_text(render(report, format), encoding="utf-8")
    append("GITHUB_STEP_SUMMARY", render(report, "markdown"))
    outputs = {
        "verdict": report.verdict,
        "cause": report.cause or "",
        "untested": str(report.untested).lower(),
        "folder": folder,
    }
    append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


@contextmanager
def verbatim() -> Iterator[None]:
    """Keep the runner from obeying a `::command::` that a log quotes."""
    token = secrets.token_hex()
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)


def annotate(level: str, message: str) -> None:
    escaped = printable(message).replace("%", "%25").replace("\n", "%0A")
    print(f"::{level} title=rundiff::{escaped}")


def fail(message: str) -> NoReturn:
    annotate("error", message)
    sys.exit(2)


if __name__ == "__main__":
    main()
