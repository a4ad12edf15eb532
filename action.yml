name: rundiff
description: Run the tests on two toolchains, and fail only on a genuine regression.
branding:
  icon: git-pull-request
  color: orange

inputs:
  baseline:
    description: The command that is known to work.
    default: cargo +stable test --no-fail-fast
  candidate:
    description: The command under test.
    default: cargo +beta test --no-fail-fast
  attempts:
    description: The most times that each command runs. The default is that of `rundiff run`.
  timeout:
    description: The time limit of one attempt, in seconds. The default is that of `rundiff run`.
  baseline-log:
    description: A log that you already have. With `candidate-log`, no command is run.
  candidate-log:
    description: The log to compare with `baseline-log`.
  server:
    description: The URL of a rundiff server, which then gives the verdict and keeps the logs.
  token:
    description: A write token of that server.
  rules:
    description: A TOML file of your own rules. A server judges by its own.
  allow-untested:
    description: With `true`, an untested candidate is a warning. With `false`, it fails the step.
    default: "true"
  working-directory:
    description: Where the commands run, and what the other paths are relative to.
    default: .
  folder:
    description: Where the logs and the reports go.
    default: rundiff-logs

outputs:
  verdict:
    description: The report's verdict, such as `genuine_regression`.
    value: ${{ steps.compare.outputs.verdict }}
  cause:
    description: The report's cause, or nothing.
    value: ${{ steps.compare.outputs.cause }}
  untested:
    description: Whether the candidate went untested, as `true` or `false`.
    value: ${{ steps.compare.outputs.untested }}
  folder:
    description: The absolute path of the logs and of report.json, .md, .xml, .sarif and .html.
    value: ${{ steps.compare.outputs.folder }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install rundiff
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/rundiff"
        "$RUNNER_TEMP/rundiff/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

    # Inputs reach the script through its environment, so that no shell ever reads one as code.
    - id: compare
      name: Compare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_CANDIDATE: ${{ inputs.candidate }}
        INPUT_ATTEMPTS: ${{ inputs.attempts }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_BASELINE_LOG: ${{ inputs.baseline-log }}
        INPUT_CANDIDATE_LOG: ${{ inputs.candidate-log }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_RULES: ${{ inputs.rules }}
        INPUT_ALLOW_UNTESTED: ${{ inputs.allow-untested }}
        INPUT_FOLDER: ${{ inputs.folder }}
        RUNDIFF_TOKEN: ${{ inputs.token || env.RUNDIFF_TOKEN }}
      run: exec "$RUNNER_TEMP/rundiff/bin/python" "$GITHUB_ACTION_PATH/action/compare.py"
