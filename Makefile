PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-widths test-cuda test-arm test-windows lint proto docs

demo: .venv/installed
	$(BIN)/caffelike demo

# Many tests start a process, which under PYTHONDONTWRITEBYTECODE would compile the package anew.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q caffelike
	$(BIN)/python -m pytest -q -n auto

WIDTH_TESTS := tests/engines/test_windows.py tests/engines/test_recurrence.py \
  tests/plan/test_random_nets.py

test-widths: .venv/installed-dev
	for lanes in 4 8 16; do \
	  CAFFELIKE_LANES=$$lanes $(BIN)/python -m pytest -q -n auto --engines=cpu $(WIDTH_TESTS) || exit; \
	done

test-cuda:
	tests/cuda/run.sh

test-arm test-windows: test-%:
	PYTHON=$(PYTHON) tests/platforms/run.sh $*

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tools/generate_proto.py --check
	$(BIN)/python tools/generate_references.py --check

proto: .venv/installed-dev
	$(BIN)/python tools/generate_proto.py
	$(BIN)/python tools/generate_references.py

docs: .venv/installed-dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@ .venv/installed
