# The real recordings are not in the repository, so the tests on them skip here.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  debian:
    name: Linux, with the linters, InvenioRDM and the newest Python
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: dev-constraints.txt
      - run: python -m pip install --constraint dev-constraints.txt --editable ".[dev]"
      - name: Run the tests
        # Those that are left out on Windows signal process groups, which it lacks.
        run: >-
          python -m pytest -n auto --dist loadfile --no-loadscope-reorder -rs
          ${{ runner.os == 'Windows' && '--ignore tests/api/test_interruptions.py' || '' }}
