PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
KERNELS := $(shell find kernels -name '*.pyx' -o -name '*.pxd')
CHECKED ?= tests/kernels tests/test_stored.py tests/harness/test_reference_values.py \
	tests/plugins/test_search.py tests/plugins/test_lost_cities_agents.py

.PHONY: demo test test-install lint sanitize bench setup

demo: setup
	$(BIN)/arena run tournaments/leduc.toml

test: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --ignore tests/test_packaging.py

test-install: setup
	$(BIN)/pytest tests/test_packaging.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(BIN):$$PATH" cython-lint $(KERNELS)
	$(BIN)/lint-imports

# Needs GCC. The checked kernels are built apart, and come first on the path.
sanitize: setup
	ARENA_CHECKED_BUILD=1 $(BIN)/python setup.py --quiet build --build-base build/checked \
		--build-lib build/checked/lib
	PYTHONPATH=$(CURDIR)/build/checked/lib ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	PYTHONMALLOC=malloc \
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
		$(BIN)/pytest --capture sys -W error::pytest.PytestUnraisableExceptionWarning $(CHECKED)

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
