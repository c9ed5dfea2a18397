# Every target makes its own environment, so each works on a fresh clone.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml setup.py $(shell find csrc -type f)

.PHONY: install demo test lint generate bench figures
.PHONY: test-emulated test-oldest gpu-report gpu-rehearsal gpu-check wheels

install: $(VENV)/.installed

$(VENV)/.installed: $(SOURCES)
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/python -m bench.demo
	$(BIN)/phgr train --out runs/demo --overwrite
	$(BIN)/phgr recommend runs/demo --user user0000

test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist worksteal

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

generate: install
	$(BIN)/python -m hypkern.codegen

bench: install
	$(BIN)/python -m bench

# Measures the tables of docs/performance.md, and rewrites the manual's tables and plots.
RESULTS := bench/results
figures: install
	@test -n "$(LOG)" || { echo "Name a log for phgr's commands: make figures LOG=..."; exit 2; }
	$(BIN)/python -m pip install --quiet --editable ".[peers]"
	$(BIN)/python -m bench --op rows catalogue --size small --peer all --out $(RESULTS)/ops.csv
	$(BIN)/python -m bench --op rows catalogue --size medium large serving --out $(RESULTS)/ops.csv
	$(BIN)/python -m bench --op blocks --out $(RESULTS)/blocks.csv
	$(BIN)/python -m bench --survey --out $(RESULTS)/survey.csv
	$(BIN)/python -m bench.scale memory --out $(RESULTS)/scale.csv
	$(BIN)/python -m bench.scale linear --out $(RESULTS)/scale.csv
	$(BIN)/python -m bench.commands $(LOG) --out $(RESULTS)/commands.csv
	$(BIN)/python -m bench.pages

test-emulated: install
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.emulator -q -n 2 -k cuda \
		tests/ops tests/layers tests/gpu tests/emulator/cases.py

OLDEST := .venv-oldest
OLDEST_PYTHON ?= $(firstword $(wildcard $(HOME)/.pyenv/versions/3.12*/bin/python) python3.12)

test-oldest:
	test -x $(OLDEST)/bin/python || $(OLDEST_PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet torch==2.11.0 triton==3.6.0 "numpy<2.4"
	$(MAKE) VENV=$(OLDEST) test gpu-report

gpu-report: install
	$(BIN)/python -m bench.gpu.triton_report
	$(BIN)/python -m bench.gpu.cuda_report

gpu-rehearsal: install
	OMP_NUM_THREADS=1 $(BIN)/python -m bench.gpu.check --rehearse

# It installs nothing, as a machine with a GPU may have no network.
gpu-check:
	set -f; $(firstword $(wildcard $(BIN)/python) $(PYTHON)) -m bench.gpu.check $(STAGES) $(if $(OUT),--out "$(OUT)")

# The benchmark's peers, as wheels for gpu-check to unpack on such a machine.
wheels:
	$(PYTHON) -m pip download --quiet --no-deps --only-binary=:all: --dest wheels geoopt hypll
