# Tests on stable and beta, with no server. Copy it to .github/workflows/, and replace OWNER/rundiff@main with
# the repository and the commit of rundiff that you use.
name: Beta
on:
  pull_request:
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  beta:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install stable beta --profile minimal
      - id: rundiff
        uses: OWNER/rundiff@main
        with:
          baseline: cargo +stable test --no-fail-fast
          candidate: cargo +beta test --no-fail-fast
      - if: ${{ !cancelled() && steps.rundiff.outputs.folder }}
        uses: actions/upload-artifact@v5
        with:
          name: rundiff
          path: ${{ steps.rundiff.outputs.folder }}
