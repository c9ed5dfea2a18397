# Every target makes its own environment, so each works on a fresh clone.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml setup.py $(shell find csrc -type f)

.PHONY: install demo test test-speed lint generate bench figures
.PHONY: test-emulated test-oldest gpu-compile gpu-report gpu-rehearsal gpu-check wheels

install: $(VENV)/.installed

# The tests run the baseline library too.
$(VENV)/.installed: $(SOURCES)
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	HYPKERN_INSTRUCTION_SETS=$${HYPKERN_INSTRUCTION_SETS:-auto,default} \
		$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/python -m bench.demo
	$(BIN)/phgr train --out runs/demo --overwrite
	$(BIN)/phgr recommend runs/demo --user user0000

test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist worksteal

# Runs every case of the regression timings once, at a toy size.
test-speed: install
	$(BIN)/python -m pytest -q bench/test_speed.py -k toy --benchmark-disable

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
	rm -f $(addprefix $(RESULTS)/,ops.csv layers.csv unseen.csv)
	$(BIN)/python -m bench --op rows catalogue --size small --peer all --out $(RESULTS)/ops.csv
	$(BIN)/python -m bench --op rows catalogue --size medium large serving --out $(RESULTS)/ops.csv
	$(BIN)/python -m bench --op layers --out $(RESULTS)/layers.csv
	$(BIN)/python -m bench --unseen --out $(RESULTS)/unseen.csv
	$(BIN)/python -m bench.cliffs --out $(RESULTS)/cliffs.csv
	$(BIN)/python -m bench.workloads --out $(RESULTS)/workloads.csv
	$(BIN)/python -m bench.scale memory --out $(RESULTS)/scale.csv
	$(BIN)/python -m bench.scale linear --out $(RESULTS)/scale.csv
	$(BIN)/python -m bench.errors --out $(RESULTS)/errors.csv
	$(BIN)/python -m bench.commands $(LOG) --out $(RESULTS)/commands.csv
	$(BIN)/python -m bench.pages

test-emulated: install
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.emulator -q -n 2 -k cuda \
		tests/ops tests/layers tests/gpu tests/emulator/cases.py

OLDEST := .venv-oldest
OLDEST_TRITON_VERSION := 3.6.0
OLDEST_PYTHON ?= $(firstword $(wildcard $(HOME)/.pyenv/versions/3.12*/bin/python) python3.12)

test-oldest:
	test -x $(OLDEST)/bin/python || $(OLDEST_PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet torch==2.11.0 triton==$(OLDEST_TRITON_VERSION) "numpy<2.4"
	$(MAKE) VENV=$(OLDEST) test gpu-report

# The oldest Triton alone, which runs beside the newest torch when it comes first on the path.
OLDEST_TRITON := $(VENV)/triton-$(OLDEST_TRITON_VERSION)

$(OLDEST_TRITON): | install
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target $@.partial \
		triton==$(OLDEST_TRITON_VERSION)
	mv $@.partial $@

gpu-compile: install $(OLDEST_TRITON)
	PYTHONPATH=$(OLDEST_TRITON) $(BIN)/python -m bench.gpu.compile_check
	PYTHONPATH=$(OLDEST_TRITON) $(BIN)/python -m bench.gpu.triton_report --quick --target 90
	$(BIN)/python -m bench.gpu.compile_check
	$(BIN)/python -m bench.gpu.triton_report --quick

gpu-report: install
	$(BIN)/python -m bench.gpu.triton_report
	$(BIN)/python -m bench.gpu.cuda_report

gpu-rehearsal: install
	OMP_NUM_THREADS=1 $(BIN)/python -m bench.gpu.check rehearsal

# It installs nothing, as a machine with a GPU may have no network.
gpu-check:
	set -f; $(firstword $(wildcard $(BIN)/python) $(PYTHON)) -m bench.gpu.check $(RUN) \
		$(if $(ONLY),--only $(ONLY)) $(if $(OUT),--out "$(OUT)") $(if $(LOG),--log "$(LOG)")

# The benchmark's peers and phgr's reader, as wheels for gpu-check to unpack on such a machine.
wheels:
	$(PYTHON) -m pip download --quiet --no-deps --only-binary=:all: --dest wheels \
		$(if $(FOR_PYTHON),--python-version $(FOR_PYTHON)) geoopt hypll duckdb
