PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lowest chaos lint bench

demo: .venv/has-core
	$(BIN)/streamarm demo

# Many tests wait for a server, so three workers suit two cores.
test: .venv/has-test
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

# Tests of the files, the daemon, its store and Kafka, with the lowest versions that we state.
LOWEST := .venv/lowest
lowest:
	$(PYTHON) -m venv $(LOWEST)
	$(PYTHON) scripts/lowest.py > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet --no-compile --only-binary :all: --constraint $(LOWEST)/constraints.txt \
	  --editable '.[frames,registry]' \
	  hypothesis openpyxl polars psutil pytest pytest-timeout pytest-xdist pyyaml trustme
	$(LOWEST)/bin/pytest -n 2 tests/files/test_line_items.py tests/files/test_send.py tests/monitoring/test_metrics.py \
	  tests/daemon/test_stored_format.py tests/cluster/test_registry_formats.py $(ARGS)

chaos: .venv/has-test
	$(BIN)/python -m tests.chaos $(ARGS)

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-test .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
