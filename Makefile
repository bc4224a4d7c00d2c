PYTHON ?= python3
BIN := .venv/bin
OLDEST ?= .venv-oldest

.PHONY: demo test test-oldest lint

demo: .venv/.installed
	$(BIN)/cobblers demo

test: .venv/.installed-dev
	$(BIN)/python -m pytest -n auto

# Needs Python 3.11, which the oldest releases have wheels for. TESTS narrows the run.
test-oldest: $(OLDEST)/.installed
	NUMBA_CACHE_DIR=$(abspath $(OLDEST))/numba $(OLDEST)/bin/python -m pytest $(or $(TESTS),-n auto)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/.installed

$(OLDEST)/.installed: pyproject.toml .ci/oldest_pins.py
	$(PYTHON) -m venv $(OLDEST)
	$(PYTHON) .ci/oldest_pins.py > $(OLDEST)/pins.txt
	$(OLDEST)/bin/python -m pip install --quiet --disable-pip-version-check -r $(OLDEST)/pins.txt --editable .
	touch $@
