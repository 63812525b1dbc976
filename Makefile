PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
READY := .venv/.ready
INSTALL ?= $(BIN)/pip install --quiet --no-compile
LOWEST := .venv/lowest
FIREFOX := .venv/firefox
BIOME := npx --yes @biomejs/biome@2.6.12
TESTS ?= -n 2 --dist loadgroup

# Python 3.15 has no wheels of the pinned SciPy, nor any of CatBoost or scikit-survival, whose tests then skip.
ifeq ($(shell $(PYTHON) -c "import sys; print(sys.version_info < (3, 15))"),True)
PINS := --constraint constraints.txt
EXTRAS := dev,boosting,explain,mlflow,survival
else
EXTRAS := dev,mlflow
endif

.PHONY: demo serve quick test test-lowest test-image test-firefox lint lint-js format-js bench bench-tuners bench-autogluon simulate chaos openapi reference constraints freeze

demo: $(READY)
	$(BIN)/doubleloop demo

serve: $(READY)
	$(BIN)/doubleloop serve

quick: $(READY)
	$(BIN)/pytest -n 2 --dist loadgroup -m "not slow" --ignore tests/acceptance --ignore tests/faults

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadgroup

# With the oldest release that pyproject.toml allows of each dependency. The test tools are not held back.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST)/bin/python --resolution lowest-direct pyproject.toml --output-file $(LOWEST)/lowest.txt
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST)/bin/python --constraint $(LOWEST)/lowest.txt --editable '.[$(EXTRAS)]'
	$(LOWEST)/bin/pytest $(TESTS)

# It needs root, and Debian's buildah and debootstrap, but no Docker engine and no registry of images.
test-image: $(READY)
	$(BIN)/pytest -s --timeout 1800 tests/image/test_image.py

# The pinned Playwright sends emulation.setMediaFeaturesOverride, which Firefox ESR 153 refuses, so this takes an earlier one.
test-firefox: $(READY)
	$(INSTALL) --upgrade --target $(FIREFOX) playwright==1.64.1
	TEST_BROWSER=firefox PYTHONPATH=$(FIREFOX) $(BIN)/pytest tests/acceptance/test_guides.py -k by_clicks

lint: $(INSTALLED) lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-js:
	@if command -v npx >/dev/null; then $(BIOME) ci --error-on-warnings app/doubleloop/dashboard/static tests/javascript; \
	elif [ -n "$$CI" ]; then echo "Linting the JavaScript needs Node.js and npm." >&2; exit 1; \
	else echo "Node.js or npm is not installed, so the JavaScript is not linted."; fi

format-js:
	$(BIOME) check --write app/doubleloop/dashboard/static tests/javascript

bench: $(READY)
	$(BIN)/python benchmarks/standard.py
	$(BIN)/python benchmarks/standard.py --larger
	$(BIN)/python benchmarks/flchain.py
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/slots.py
	$(BIN)/python benchmarks/serving.py
	$(BIN)/python benchmarks/waiting.py
	$(BIN)/python benchmarks/large_requests.py
	$(BIN)/python benchmarks/splitter.py speed
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/joining.py
	$(BIN)/python benchmarks/permutations.py speed
	$(BIN)/python benchmarks/estimates.py
	$(BIN)/python benchmarks/budgets.py

bench-tuners: $(READY)
	$(BIN)/python benchmarks/tuners.py

# AutoGluon has pins of its own, so it gets an environment of its own.
bench-autogluon: $(READY)
	$(PYTHON) -m venv .venv/autogluon
	.venv/autogluon/bin/pip install --quiet 'autogluon.tabular[lightgbm,catboost]' xgboost-cpu
	$(BIN)/python benchmarks/autogluon.py .venv/autogluon/bin/python

simulate: $(READY)
	$(BIN)/pytest -v --timeout 0 tests/simulations/test_simulations.py

chaos: $(READY)
	CHAOS_FAULTS=100 $(BIN)/pytest -s --timeout 3000 tests/faults/test_cluster.py -k random_faults

openapi: $(READY)
	UPDATE_OPENAPI=1 $(BIN)/pytest tests/acceptance/test_openapi.py -k checked_in

reference: openapi
	$(BIN)/python docs/generate.py

constraints: $(READY)
	$(BIN)/pip freeze --exclude-editable > constraints.txt

freeze: $(READY)
	PYTHONPATH=tests $(BIN)/python -c "from support.releases import freeze; freeze()"
	PYTHONPATH=tests $(BIN)/python -c "from doubleloop import __version__; from support.answered import record; record(__version__)"

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) $(PINS) --editable '.[$(EXTRAS)]'
	touch $@

$(READY): $(INSTALLED)
	@# On every core, where pip would use one. Some files are not meant to compile, and some large folders are never imported.
	$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/(tests|plotly/graph_objs|databricks|mypyc)/' .venv/lib app worker migrations || true
	$(BIN)/python -m doubleloop_worker.training.shortcuts
	touch $@
