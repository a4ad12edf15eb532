"""A failure in a line, and the command that shows it again."""

import re
import shlex

from rundiff.run import Cause, Failure, Phase, Run

_TITLE_LENGTH = 200


def shorten(text: str, length: int = _TITLE_LENGTH) -> str:
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def title(failure: Failure) -> str:
    gist = failure.message.partition("\n")[0]
    if failure.assertion and failure.assertion.left is not None and not failure.site:
        gist = f"left {shorten(failure.assertion.left, 60)}, right {shorten(failure.assertion.right or '', 60)}"
    if failure.panic:
        file = (failure.panic.place or "").partition(":")[0].removeprefix("compiler/")
        return shorten(f"Compiler panic{f' in {file}' if file else ''}: {failure.panic.message}")
    if failure.test:
        verbs = {Cause.CRASH: "crashed", Cause.TIMEOUT: "ran out of time", Cause.OOM: "was killed"}
        said = f": {gist}" if gist and failure.cause not in (Cause.TIMEOUT, Cause.OOM) else ""
        return shorten(f"{failure.test.name} {verbs.get(failure.cause, 'failed')}{said}")
    code = failure.diagnostic.code if failure.diagnostic else None
    if failure.detail and not failure.line and failure.diagnostic:
        gist = f"{gist}: {failure.detail}"
    return shorten(f"{code}: {gist}" if code and not gist.startswith(code) else gist.removeprefix("##[error]"))


def excerpt(failure: Failure) -> str:
    if failure.diagnostic:
        return failure.diagnostic.text
    if failure.test and failure.test.output:
        return failure.test.output
    return failure.message if failure.quote in failure.message else f"{failure.quote}\n{failure.message}".strip()


def reproduce(failure: Failure, run: Run) -> str | None:
    """The parser's command, or that of the step that failed, on the run's toolchain."""
    command = failure.reproduce
    if command is None and run.format in ("crater", "cargo"):
        step = next((s.name for s in run.steps if s.first_line <= failure.log_line <= s.last_line), "")
        words = (
            step.split()
            if step.startswith("cargo ")
            else ["cargo", "test"] + ["--no-run"] * (failure.phase is Phase.BUILD)
        )
        if failure.diagnostic and "clippy::" in (failure.diagnostic.code or "") and "clippy" not in words:
            words = ["cargo", "clippy", "--all-targets", "--", "-D", failure.diagnostic.code or ""]
        command = shlex.join(word for word in words if not word.startswith(("--frozen", "--message-format=json", "+")))
    if command is None or not command.startswith("cargo ") or not run.toolchain:
        return command
    # rustup-toolchain-install-master names a CI build after its commit.
    toolchain = re.sub(r"^(?:master|try)#|\+.*|^[\d.]+-(?=beta|nightly)|(?<=beta)\.\d+", "", run.toolchain)
    return f"cargo {shlex.quote('+' + toolchain)} {command.removeprefix('cargo ')}"
