PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
KERNELS := $(shell find kernels -name '*.pyx' -o -name '*.pxd')
LOWEST := build/lowest
LOWEST_PIP := venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
	--constraint constraints.txt
EXTRAS := build/extras
EXTRAS_PIP := $(EXTRAS)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
	--constraint .ci/extras/constraints.txt
CHECKED ?= tests/kernels tests/test_stored.py tests/figures/test_reference_values.py \
	tests/plugins/test_search.py tests/plugins/test_lost_cities_agents.py \
	tests/harness/test_fuzzing.py tests/plugins/test_compiled_networks.py \
	tests/plugins/test_learning_kernels.py

PYTEST := $(BIN)/pytest -rsfE --numprocesses auto --maxprocesses 4 --ignore tests/test_packaging.py \
	--ignore tests/kaggle --ignore tests/textarena
BUILD := pyproject.toml setup.py constraints.txt $(KERNELS) $(shell find kernels -name '*.h')

.PHONY: demo test test-slow test-install test-extras test-lowest lint docs sanitize bench wheel setup

demo: .venv/.runnable
	$(BIN)/arena run tournaments/leduc.toml

test: setup
	$(PYTEST) -m 'not slow'

test-slow: setup
	$(PYTEST) -m slow

test-install: setup
	$(BIN)/pytest tests/test_packaging.py

test-extras: $(EXTRAS)/.installed
	ARENA_NO_SKIPS=1 $(EXTRAS)/bin/pytest -rsfE --numprocesses auto --maxprocesses 4 \
		tests/kaggle tests/textarena

# Kaggle's library needs older packages than .venv has. The kernels are those built for .venv.
$(EXTRAS)/.installed: .ci/extras/constraints.txt .venv/.runnable
	test -d $(EXTRAS) || $(PYTHON) -m venv $(EXTRAS)
	$(EXTRAS_PIP) Cython setuptools hypothesis playwright pytest pytest-xdist
	ARENA_KERNELS_ARE_BUILT=1 $(EXTRAS_PIP) --no-build-isolation \
		--editable '.[cluster,kaggle,llm,textarena]'
	touch $@

# The build is unoptimised, so it is of a copy: a later `pip install .` would reuse its objects.
test-lowest:
	rm -rf $(LOWEST)
	mkdir -p $(LOWEST)/source
	git ls-files -z --cached --others --exclude-standard | tar --null -T - -cf - \
		| tar -xf - -C $(LOWEST)/source
	$(PYTHON) -m venv $(LOWEST)/venv
	$(PYTHON) .ci/lowest/constraints.py > $(LOWEST)/constraints.txt
	cd $(LOWEST) && $(LOWEST_PIP) Cython setuptools
	cd $(LOWEST) && ARENA_QUICK_BUILD=1 $(LOWEST_PIP) --no-build-isolation \
		'./source[chess,classic,cluster,llm,openspiel,tensorboard]'
	cd $(LOWEST) && venv/bin/python source/.ci/lowest/play.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(BIN):$$PATH" cython-lint $(KERNELS)
	$(BIN)/lint-imports

docs: setup
	$(BIN)/mkdocs build

# Needs GCC. The checked kernels are built apart, and come first on the path.
sanitize: setup
	ARENA_CHECKED_BUILD=1 $(BIN)/python setup.py --quiet build --build-base build/checked \
		--build-lib build/checked/lib
	PYTHONPATH=$(CURDIR)/build/checked/lib ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	PYTHONMALLOC=malloc \
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
		$(BIN)/pytest --capture sys -o faulthandler_timeout=0 \
		-W error::pytest.PytestUnraisableExceptionWarning $(CHECKED)

bench: setup
	$(PIP) LiteEFG dm-tree
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.neural_speed

# For this machine's Python and C library, in dist/. cibuildwheel makes those for other systems.
wheel: setup
	rm -rf build/wheel
	$(BIN)/python -m build --no-isolation --outdir build/wheel
	PATH="$(CURDIR)/$(BIN):$$PATH" auditwheel repair --wheel-dir dist build/wheel/*.whl

setup: .venv/.installed

define install
test -d .venv || $(PYTHON) -m venv .venv
$(PIP) Cython setuptools
PYTHONWARNINGS=ignore $(PIP) --no-build-isolation $(1)
endef

.venv/.runnable: $(BUILD)
	$(call install,--no-compile --editable .)
	touch $@

.venv/.installed: $(BUILD)
	$(call install,--editable '.[dev]')
	touch $@ .venv/.runnable
