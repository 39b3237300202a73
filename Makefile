# Each target sets up what it needs in .venv, with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
TORCH := $(shell sed -n 's/^torch==//p' constraints.txt)
LOCKED := --quiet --constraint constraints.txt --find-links .venv/wheels
# pip honours a user's mirrors. The tests need five environments, which uv fills in seconds from one cache.
PIP := $(BIN)/python -m pip
UV := $(BIN)/uv
# Only the modules that are used get compiled, at their first import, and once.
unexport PYTHONDONTWRITEBYTECODE
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile
QUICK := $(addprefix tests/,formats renaming scoring metric auditing models support pins training/test_training.py \
  methods/judges/test_rules.py methods/sentences/pspc/test_prompt.py methods/sentences/pspc/test_replies.py)

.PHONY: quickstart redocred_cf semeval_pspc test test-quick pytest test-newest test-lowest test-gpu docs lint format lock

quickstart: .venv/.base
	$(BIN)/python scripts/quickstart.py

redocred_cf: .venv/.base
	$(BIN)/python builders/covered.py $(ARGS)

semeval_pspc: .venv/.all
	$(BIN)/python builders/pspc.py $(ARGS)

test: lint pytest

pytest: .venv/.dev .venv/datasets3/.ready .venv/datasets-latest/.ready
	$(PYTEST) $(ARGS)

test-quick: .venv/.dev
	$(BIN)/ruff check
	RELCF_DATA= $(PYTEST) $(QUICK) $(ARGS)

# The wheel in an empty environment, with the newest or the lowest versions that pyproject.toml allows. torch stays at
# its locked build. TORCH_PIN=--torch-backend=cpu frees it, and an empty TORCH_PIN takes its CUDA builds.
TORCH_PIN := --find-links .venv/wheels torch==$(TORCH)
test-newest: RESOLUTION := highest
test-lowest: RESOLUTION := lowest-direct
# Those commands leave out the extra `all`, the Hub and most layouts, so their tests check the other bounds.
test-lowest: AFTERWARDS = $(UV) pip install --quiet --python .venv/$@ --resolution lowest-direct \
  --requirements pyproject.toml --extra all $(TORCH_PIN) $$(grep -E '^(pytest|hypothesis)==' constraints.txt) && \
  .venv/$@/bin/pytest --quiet tests/formats tests/hub tests/pins tests/backends/llm tests/methods/sentences/baselines \
  --ignore tests/backends/llm/test_real_models.py $(ARGS)
test-newest test-lowest: .venv/.uv
	rm -rf .venv/$@
	$(UV) venv --quiet --python $(BIN)/python .venv/$@
	$(UV) build --quiet --out-dir .venv/$@/dist
	$(UV) pip install --quiet --python .venv/$@ --resolution $(RESOLUTION) --requirements pyproject.toml \
	  $(TORCH_PIN) .venv/$@/dist/*.whl
	OMP_NUM_THREADS=1 .venv/$@/bin/python tests/installed.py
	$(AFTERWARDS)

test-gpu: .venv/.dev
	$(BIN)/pytest tests/gpu $(ARGS)

docs: .venv/.dev
	$(BIN)/python -m scripts.reference
	$(BIN)/mkdocs build

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

format: .venv/.dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# Takes the newest version of everything but torch, which `make lock TORCH=X.Y.Z` moves.
COMPILE := $(UV) pip compile --quiet --upgrade --universal --python-version 3.11 --no-annotate \
  --custom-compile-command 'make lock'
lock: .venv/.uv
	echo 'torch==$(TORCH)' | $(COMPILE) pyproject.toml --all-extras --constraints - --output-file constraints.txt
	echo 'datasets==3.*' | $(COMPILE) - --output-file tests/hub/datasets3.txt

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("relcf needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# On Linux the usual torch brings gigabytes of CUDA. Without a GPU, fetch the CPU build, which installers then prefer:
# from wherever pip is set up to look, or else from PyTorch's own index.
.venv/.torch-$(TORCH): | $(BIN)/python
	mkdir -p .venv/wheels
	if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
	  $(PIP) download --quiet --no-deps --dest .venv/wheels torch==$(TORCH)+cpu 2>/dev/null || \
	  $(PIP) download --quiet --no-deps --dest .venv/wheels torch==$(TORCH) --index-url https://download.pytorch.org/whl/cpu; \
	fi
	touch $@

.venv/.base: pyproject.toml constraints.txt .venv/.torch-$(TORCH)
	$(PIP) install $(LOCKED) --no-compile --editable .
	touch $@

.venv/.all: pyproject.toml constraints.txt .venv/.torch-$(TORCH)
	$(PIP) install $(LOCKED) --no-compile --editable '.[all]'
	touch $@

.venv/.uv: constraints.txt .venv/.torch-$(TORCH)
	$(PIP) install $(LOCKED) uv
	touch $@

.venv/.dev: pyproject.toml .venv/.uv
	$(UV) pip install --python .venv $(LOCKED) --editable '.[all,dev]'
	touch $@

# Environments with `datasets` and without relcf, in which the tests load what we build.
.venv/datasets3/.ready: LOCK := tests/hub/datasets3.txt
.venv/datasets3/.ready: tests/hub/datasets3.txt
.venv/datasets-latest/.ready: LOCK := constraints.txt
.venv/%/.ready: .venv/.uv
	$(UV) venv --quiet --clear --python $(BIN)/python $(@D)
	$(UV) pip install --quiet --python $(@D) --constraint $(LOCK) datasets
	touch $@
