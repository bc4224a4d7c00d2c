PYTHON ?= python3
BIN := .venv/bin
OLDEST ?= .venv-oldest
BENCH := .venv-bench/bin/python
SOURCES := pyproject.toml setup.py $(shell find src/cobblers -name '*.py')

.PHONY: api demo test test-oldest lint bench bench-tables

demo: .venv-demo/.installed
	.venv-demo/bin/cobblers demo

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

# Some of the rows: make bench ARGS='^fit CSR'
bench: .venv-bench/.installed
	$(BENCH) benchmarks/everywhere.py $(ARGS)

# Needs the public tables in COBBLERS_DATA.
bench-tables: .venv-bench/.installed
	$(BENCH) benchmarks/boosting.py
	$(BENCH) benchmarks/gradient_boosting.py
	$(BENCH) benchmarks/forests.py
	$(BENCH) benchmarks/forest_growth.py accuracy
	$(BENCH) benchmarks/forest_growth.py memory
	$(BENCH) benchmarks/forest_growth.py scaling
	$(BENCH) benchmarks/isolation.py
	$(BENCH) benchmarks/serving.py
	$(BENCH) benchmarks/rare_classes_and_quantiles.py
	$(BENCH) benchmarks/learners.py
	$(BENCH) benchmarks/prediction.py
	$(BENCH) benchmarks/explanations.py
	$(BENCH) benchmarks/combining.py
	$(BENCH) benchmarks/files.py
	$(BENCH) benchmarks/reading.py
	$(BENCH) benchmarks/command.py speed
	$(BENCH) benchmarks/command.py quality

$(BIN)/pip .venv-bench/bin/pip .venv-demo/bin/pip:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(@:/bin/pip=)

.venv-demo/.installed: $(SOURCES) | .venv-demo/bin/pip
	@echo "Installing, which compiles the kernels and takes a few minutes."
	.venv-demo/bin/python -m pip install --quiet --disable-pip-version-check .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

$(OLDEST)/.installed: pyproject.toml .ci/oldest_pins.py
	$(PYTHON) -m venv $(OLDEST)
	$(PYTHON) .ci/oldest_pins.py > $(OLDEST)/pins.txt
	$(OLDEST)/bin/python -m pip install --quiet --disable-pip-version-check -r $(OLDEST)/pins.txt --editable .
	touch $@

.venv-bench/.installed: $(SOURCES) | .venv-bench/bin/pip
	$(BENCH) -m pip install --quiet --disable-pip-version-check '.[bench,onnx]'
	touch $@

api: .venv/.installed-dev
	$(BIN)/python docs/write_api.py
