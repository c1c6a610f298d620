PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test chaos lint bench

demo: .venv/has-core
	$(BIN)/streamarm demo

test: .venv/has-test
	$(BIN)/pytest -n 2 $(ARGS)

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
