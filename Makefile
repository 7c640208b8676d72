PYTHON ?= python3
EXTRAS ?= bench
BIN := .venv/bin

.PHONY: demo test bench

demo: .venv/installed
	$(BIN)/fvac train maze-6x8

test: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest -q -n auto --dist loadfile

bench: .venv/installed
	$(BIN)/pip install -q -e ".[$(EXTRAS)]"
	$(BIN)/python benchmarks/all.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[dev]"
	touch $@ .venv/installed
