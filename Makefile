PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FLOORS := $(VENV)-floors
PYTEST := -m pytest -n auto --dist loadfile

.PHONY: demo test test-floors lab lint bench simulation wheel-check sample

demo: $(VENV)/.has-core
	$(BIN)/confcal demo

test: $(VENV)/.has-test
	$(BIN)/python $(PYTEST)

test-floors: $(FLOORS)/.ready
	$(FLOORS)/bin/python $(PYTEST)

# Most containers run as root. For anyone else the flag changes nothing.
lab: $(VENV)/.has-lab
	$(BIN)/jupyter lab --allow-root notebooks/tour.ipynb

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry confcal

# Evidently needs pandas 2, so it gets an environment of its own. The commands get a plain install,
# compiled as pip would leave it.
bench: $(VENV)/.has-bench $(VENV)-evidently/.ready $(VENV)-plain/.ready
	$(VENV)-plain/bin/python -m compileall -q confcal
	EVIDENTLY_PYTHON=$(VENV)-evidently/bin/python CONFCAL_PYTHON=$(VENV)-plain/bin/python \
		$(BIN)/python -m benchmarks $(GROUPS)

simulation: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.simulation

wheel-check: $(VENV)/.has-lint
	PYTHON=$(BIN)/python .ci/wheel

# The sample report and the README's picture of it.
sample: $(VENV)/.has-test
	$(BIN)/python scripts/make_sample.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter core,$*),,[$*])"
	touch $@

# Made afresh, so that nothing stays from other floors. Most modules are never imported, so
# compiling them all would be wasted time.
$(FLOORS)/.ready: pyproject.toml .ci/floors.py
	$(PYTHON) -m venv --clear $(FLOORS)
	$(FLOORS)/bin/python .ci/floors.py >$(FLOORS)/floors.txt
	$(FLOORS)/bin/python -m pip install --quiet --no-compile --constraint $(FLOORS)/floors.txt --editable ".[test]"
	touch $@

$(VENV)-plain/.ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)-plain
	$(VENV)-plain/bin/python -m pip install --quiet --editable .
	touch $@

$(VENV)-evidently/.ready:
	$(PYTHON) -m venv $(VENV)-evidently
	$(VENV)-evidently/bin/python -m pip install --quiet evidently "pandas<3"
	touch $@
