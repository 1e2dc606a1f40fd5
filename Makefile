PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOCK := dev-constraints.txt
PYTEST := pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder -rs
# A broken link or anchor in the manual fails this.
BUILD_SITE := rm -rf out/site && $(BIN)/python -m sphinx --quiet --fail-on-warning --conf-dir manual . out/site

.PHONY: demo test coverage lint docs benchmarks lock

demo: $(VENV)/core-installed
	$(BIN)/toyadmos2 demo out/demo

test: $(VENV)/dev-installed
	$(BIN)/$(PYTEST)

# SlipCover costs about a tenth more time, and coverage.py on Python 3.11 over a half. Its importer needs `-p tests`.
# cluster.py sends a function to Dask's workers by value, and one that is being measured cannot be pickled.
coverage: $(VENV)/dev-installed
	$(BIN)/python -m slipcover --source toyadmos2_builder --omit toyadmos2_builder/base/cluster.py \
		--skip-covered --missing-width 50 -m $(PYTEST) -p tests

# It does not refresh the generated pages, so that the tests can still find a stale one.
lint: $(VENV)/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BUILD_SITE)

docs: $(VENV)/dev-installed
	$(BIN)/python -m manual
	$(BUILD_SITE)
	@echo "Open out/site/index.html in a browser."

benchmarks: $(VENV)/dev-installed
	$(BIN)/python -m benchmarks

# Needs uv. Pins stay where they can; `make lock UPGRADE=--upgrade` takes the newest of all.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-annotate --quiet $(UPGRADE) \
		--custom-compile-command "make lock" --output-file $(LOCK)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/core-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/dev-installed: pyproject.toml $(LOCK) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --constraint $(LOCK) --editable ".[dev]"
	touch $@ $(VENV)/core-installed
