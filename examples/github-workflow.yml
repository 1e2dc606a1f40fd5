# For a repository that keeps a benchmark's spec.yaml and manifest.parquet, and no audio.
# Copy it to .github/workflows/. It expects a clone of toyadmos2-builder as a submodule, at tools/toyadmos2-builder.
name: Benchmark

on: [push, pull_request]

permissions:
  contents: read

jobs:
  validate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install ./tools/toyadmos2-builder

      - name: The manifest is sound, and still follows the spec
        run: toyadmos2 validate manifest.parquet --spec spec.yaml --strict

      - name: The version rose with the changes
        if: github.event_name == 'pull_request'
        run: |
          if git show "origin/$GITHUB_BASE_REF:manifest.parquet" > "$RUNNER_TEMP/before.parquet"; then
            toyadmos2 diff "$RUNNER_TEMP/before.parquet" manifest.parquet --check
          fi
