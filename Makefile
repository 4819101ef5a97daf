PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
KERNELS := $(shell find kernels -name '*.pyx' -o -name '*.pxd')

.PHONY: demo test lint bench setup

demo: setup
	$(BIN)/arena run tournaments/leduc.toml

test: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(BIN):$$PATH" cython-lint $(KERNELS)
	$(BIN)/lint-imports

bench: setup
	$(PIP) LiteEFG dm-tree
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.neural_speed

setup: .venv/.installed

.venv/.installed: pyproject.toml setup.py constraints.txt $(KERNELS)
	test -d .venv || $(PYTHON) -m venv .venv
	$(PIP) Cython setuptools
	PYTHONWARNINGS=ignore $(PIP) --no-build-isolation --editable '.[dev]'
	touch $@
