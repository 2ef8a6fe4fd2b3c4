PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CHECK_PYTHON := $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'

# Some images set this, and then each of the tests' many processes compiles every module anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: lab site set-up test lint oracles benchmarks reference screenshots gallery editor notebooks

lab: $(VENV)/.run
	$(BIN)/layout-explorer lab $(ARGS)

site: build/site/.nojekyll

SITE_SOURCES := README.md pyproject.toml $(shell find layout_explorer notebooks docs website \
	-name node_modules -prune -o -name __pycache__ -prune -o -type f -print)
build/site/.nojekyll: .venv-site/.installed website/node_modules $(SITE_SOURCES)
	.venv-site/bin/python -m website

# The site's tests are skipped where there is no npm to build it with.
set-up: $(VENV)/.dev .venv-oldest/.installed $(if $(shell command -v npm),site node_modules)
set-up: $(if $(filter Linux,$(shell uname)),.venv-triton/.installed)

test: set-up
	$(BIN)/python -m pytest --numprocesses=2 --dist=loadgroup $(ARGS)

SCRIPTS := $(wildcard editor/*.js layout_explorer/render/js/*.js website/*/*.js website/*/*.mjs)
lint: $(VENV)/.dev node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@node_modules/.bin/eslint $(SCRIPTS)
	@node_modules/.bin/prettier --check $(SCRIPTS) $(wildcard layout_explorer/render/js/*.css website/*/*.css)

oracles: $(VENV)/.oracles .venv-cute/.installed
	$(BIN)/python -m pytest tests/oracles/test_*.py $(ARGS)

benchmarks: $(VENV)/.oracles site
	$(BIN)/python -m benchmarks $(ARGS)

reference: $(VENV)/.dev
	$(BIN)/python -m tests.surface
	$(BIN)/python -m docs.reference

notebooks: $(VENV)/.dev
	$(BIN)/python -m docs.colab

gallery: $(VENV)/.dev
	$(BIN)/python -m gallery

# The bundle is kept in the repository, so that installing needs no Node.
editor:
	npm install --prefix editor --silent --no-package-lock --no-audit --no-fund
	editor/node_modules/.bin/esbuild editor/parts.js --bundle --minify --format=esm \
		--banner:js="/* CodeMirror 6 and Lezer. $$(cat editor/node_modules/@codemirror/view/LICENSE) */" \
		--outfile=layout_explorer/render/js/vendor/codemirror.js

screenshots: $(VENV)/.dev site
	$(BIN)/python -m docs.screenshots
	$(BIN)/python -m docs.notebook_outputs

# The CuTe DSL runs in a process of its own, so it need not share TileLang's dependencies.
.venv-cute/.installed:
	$(PYTHON) -m venv .venv-cute
	.venv-cute/bin/python -m pip install --quiet nvidia-cutlass-dsl==4.9.0
	touch $@

# The floor of each dependency, and the JupyterLab extension that goes with ipywidgets 7.
.venv-oldest/.installed: $(VENV)/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-oldest
	$(BIN)/uv pip install --quiet --python .venv-oldest --resolution lowest-direct \
		--editable . jupyterlab-widgets==1.1.11
	touch $@

.venv-triton/.installed: | $(VENV)/.dev
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --target .venv-triton triton==3.4.0
	touch $@

.venv-site/.installed: website/pins/tools.txt
	$(CHECK_PYTHON)
	$(PYTHON) -m venv .venv-site
	.venv-site/bin/python -m pip install --quiet --no-compile --no-deps --requirement $<
	touch $@

website/node_modules: website/package-lock.json
	npm ci --prefix website --silent --no-audit --no-fund
	touch $@

node_modules: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	touch $@

$(BIN)/python:
	$(CHECK_PYTHON)
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: EXTRAS := [course]
$(VENV)/.dev: EXTRAS := [dev]
$(VENV)/.oracles: EXTRAS := [dev,oracles]
$(VENV)/.run $(VENV)/.dev $(VENV)/.oracles: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.$(EXTRAS)'
	touch $@
