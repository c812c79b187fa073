PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lab lint bench simulation wheel-check sample

demo: $(VENV)/.has-core
	$(BIN)/confcal demo

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -n auto --dist loadfile

lab: $(VENV)/.has-lab
	$(BIN)/jupyter lab notebooks/tour.ipynb

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry confcal

# Evidently needs pandas 2, so it gets an environment of its own.
bench: $(VENV)/.has-bench $(VENV)-evidently/.ready
	EVIDENTLY_PYTHON=$(VENV)-evidently/bin/python $(BIN)/python -m benchmarks $(GROUPS)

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

$(VENV)-evidently/.ready:
	$(PYTHON) -m venv $(VENV)-evidently
	$(VENV)-evidently/bin/python -m pip install --quiet evidently "pandas<3"
	touch $@
