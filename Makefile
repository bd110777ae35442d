# Every target builds .venv first, from nothing but Python 3.11+.
PYTHON ?= python3
ifeq ($(OS),Windows_NT)
BIN := .venv/Scripts
else
BIN := .venv/bin
endif
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint bench constraints

demo: .venv/run
	$(BIN)/fanwatch demo

test: .venv/test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/test .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/test .venv/bench
	$(BIN)/python -m benchmarks

# Pins the newest versions that fit pyproject.toml, for every platform. Needs uv.
constraints:
	uv pip compile pyproject.toml --all-extras --universal --upgrade --no-header --no-annotate -o constraints.txt

.venv/run: pyproject.toml constraints.txt
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'fanwatch needs Python 3.11+: set PYTHON')"
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	echo > $@

.venv/test .venv/lint .venv/bench: .venv/%: .venv/run
	$(INSTALL) --editable ".[$*]"
	echo > $@
