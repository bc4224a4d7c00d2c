PYTHON ?= python3
BIN := .venv/bin
OLDEST ?= .venv-oldest
BENCH := .venv-bench/bin/python
SCRIPTS := $(filter-out %/everywhere.py %/forest_growth.py,$(wildcard benchmarks/*.py))
SOURCES := pyproject.toml setup.py $(shell find src/cobblers -name '*.py')

.PHONY: demo docs docs-serve test test-oldest lint tables autogluon bench bench-headline bench-tables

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

# Writes site/, and fails on a broken link or anchor.
docs: .venv/.installed-docs
	$(BIN)/mkdocs build

# Browsers allow the search only on a site that is served.
docs-serve: .venv/.installed-docs
	$(BIN)/mkdocs serve

# Some of the rows: make bench ARGS='^fit CSR'
bench: .venv-bench/.installed
	$(BENCH) benchmarks/everywhere.py $(ARGS)

# The benchmarks below read these tables from benchmarks/data, unless COBBLERS_DATA is set.
tables: .venv-bench/.installed
	PYTHONPATH=benchmarks $(BENCH) -m inputs.fetch

# Records the results that accuracy.py compares with. It takes about an hour.
autogluon: .venv-autogluon/.installed
	PYTHONPATH=benchmarks .venv-autogluon/bin/python -m inputs.record_autogluon $(ARGS)

bench-headline: .venv-bench/.installed
	$(BENCH) benchmarks/headline.py $(ARGS)

# Every script but everywhere.py, which is `make bench`, and then the parts that are no default.
bench-tables: .venv-bench/.installed
	for script in $(SCRIPTS); do $(BENCH) $$script || exit; done
	for part in accuracy memory scaling; do $(BENCH) benchmarks/forest_growth.py $$part || exit; done
	for part in memory flights; do $(BENCH) benchmarks/dask_scaling.py $$part || exit; done
	$(BENCH) benchmarks/accuracy.py --tables letter covertype_50k

$(BIN)/pip .venv-bench/bin/pip .venv-demo/bin/pip .venv-autogluon/bin/pip:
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

# Apart from the other peers, since it needs an older pandas.
.venv-autogluon/.installed: | .venv-autogluon/bin/pip
	.venv-autogluon/bin/python -m pip install --quiet --disable-pip-version-check \
		'autogluon.tabular[catboost,lightgbm,xgboost]==1.6.3' 'torch>=2.10,<2.14'
	touch $@

.venv/.installed-docs: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[docs]'
	touch $@
