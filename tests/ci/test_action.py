import shutil
import subprocess

import pytest

from tests import crates
from tests.ci.pipelines import ACTION, ACTION_NAME, ROOT

EXAMPLE = {f"{side}-log": str(ROOT / f"rundiff/examples/{side}.log") for side in ("baseline", "candidate")}


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
@pytest.mark.parametrize("name", ["standalone.yml", "server.yml"])
def test_actionlint_accepts_the_action_and_the_workflows(name, tmp_path):
    workflow = (ROOT / "examples/github" / name).read_text().replace(ACTION_NAME, "./rundiff")
    for folder in (".git", ".github/workflows", "rundiff"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path / "rundiff")

    def lint(text):
        (tmp_path / ".github/workflows/beta.yml").write_text(text)
        done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout

    assert lint(workflow) == (0, "")
    assert 'input "basis" is not defined' in lint(workflow.replace("baseline:", "basis:"))[1]


def test_no_expression_is_pasted_into_a_script():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_logs_that_exist_are_compared_and_every_report_is_written(machine):
    result = machine.action({**EXAMPLE, "working-directory": "src", "folder": "my reports"})

    folder = machine.checkout / "src/my reports"
    assert result.status == 1
    assert result.outputs == {
        "verdict": "genuine_regression",
        "cause": "compile_error",
        "untested": "false",
        "folder": str(folder),
    }
    assert {path.suffix for path in folder.iterdir()} == {".json", ".md", ".xml", ".sarif", ".html"}


@pytest.mark.parametrize(("allowed", "status", "level"), [("true", 0, "warning"), ("false", 3, "error")])
def test_an_untested_candidate_is_never_silent(machine, allowed, status, level):
    result = machine.action({"candidate": "true", "attempts": "1", "allow-untested": allowed})

    (annotation,) = result.commands
    assert (result.status, result.outputs["untested"]) == (status, "true")
    assert annotation.startswith(f"::{level} title=rundiff::The candidate went untested")
    assert "[!WARNING]" in result.summary


def test_what_a_test_prints_is_no_command_to_the_runner(machine):
    source = crates.NO_LONGER_PASSES.replace('"0x0");', '"0x0", "\\n::notice::from a test");')
    crates.crate(machine.checkout, source)

    result = machine.action({"attempts": "1"})

    assert "::notice::from a test" in result.log
    assert [command.split()[0] for command in result.commands] == ["::error"]


@pytest.mark.parametrize(
    "inputs", [{"baseline-log": "a.log"}, {"attempts": "1; touch ran"}, {**EXAMPLE, "allow-untested": "yes"}]
)
def test_a_wrong_input_fails_the_step_with_no_verdict(machine, inputs):
    result = machine.action(inputs)

    assert (result.status, result.outputs) == (2, {})
    assert result.commands[0].startswith("::error ")
    assert not (machine.checkout / "ran").exists()
