# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile
TORCH := 2.13.0
# Only the modules that are used get compiled, at their first import, and once.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: quickstart redocred_cf semeval_pspc test pytest test-gpu docs lint format

quickstart: .venv/.base
	$(BIN)/python scripts/quickstart.py

redocred_cf: .venv/.base
	$(BIN)/python builders/covered.py $(ARGS)

semeval_pspc: .venv/.all
	$(BIN)/python builders/pspc.py $(ARGS)

test: lint pytest

pytest: .venv/.dev .venv/datasets3/.ready .venv/datasets-latest/.ready
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)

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

# On Linux the usual torch brings gigabytes of CUDA. Without a GPU, take the CPU build: from wherever pip is set
# up to look, or else from PyTorch's own index.
.venv/.torch:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("relcf needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	if [ "$$(uname)" != Linux ] || nvidia-smi >/dev/null 2>&1; then $(INSTALL) torch==$(TORCH); \
	else $(INSTALL) torch==$(TORCH)+cpu 2>/dev/null \
	  || $(INSTALL) torch==$(TORCH) --index-url https://download.pytorch.org/whl/cpu; fi
	touch $@

.venv/.base: pyproject.toml .venv/.torch
	$(INSTALL) --editable .
	touch $@

.venv/.all: pyproject.toml .venv/.torch
	$(INSTALL) --editable '.[all]'
	touch $@

.venv/.dev: pyproject.toml .venv/.torch
	$(INSTALL) --editable '.[all,dev]'
	touch $@

# Environments with `datasets` and without relcf, in which the tests load what we build.
.venv/datasets3/.ready: DATASETS := datasets==3.*
.venv/datasets-latest/.ready: DATASETS := datasets
.venv/%/.ready: .venv/.torch
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile '$(DATASETS)'
	touch $@
