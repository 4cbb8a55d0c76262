PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: run test lint test-faults test-soak test-openapi test-image test-label-studio pins

run: .venv/installed
	exec $(BIN)/bayesd serve

test: .venv/installed-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# The slow tests. docs/architecture.md says what each needs.
test-faults test-soak test-openapi test-image test-label-studio: test-%: .venv/installed-test
	$(BIN)/pytest -m slow --capture no tests/$(subst -,_,$*)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[$*]'
	@touch $@

# After changing a dependency: pin what is installed.
pins:
	$(BIN)/pip freeze --exclude-editable > constraints.txt
