# Every target makes its own environment, so each works on a fresh clone.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml setup.py $(shell find csrc -type f)

.PHONY: install demo test test-builds test-speed lint docs generate bench figures wheel test-arm
.PHONY: test-emulated install-oldest test-oldest gpu-compile gpu-report gpu-rehearsal gpu-check wheels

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
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist worksteal -m "not other_build"

# The emulated CUDA kernels, their limits under nvcc, and the narrower CPU libraries.
test-builds: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist worksteal -m other_build

# Runs every case of the regression timings once, at a toy size.
test-speed: install
	$(BIN)/python -m pytest -q bench/test_speed.py -k toy --benchmark-disable

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# The reference is read from the source, so this needs neither torch nor the compiled libraries.
DOCS := build/docs-venv

$(DOCS)/.installed: docs/requirements.txt
	test -x $(DOCS)/bin/python || $(PYTHON) -m venv $(DOCS)
	$(DOCS)/bin/python -m pip install --quiet --requirement $<
	touch $@

# The filter is for pymdown-extensions' own calls to Pygments; see docs/requirements.txt.
docs: $(DOCS)/.installed
	PYTHONWARNINGS=default::DeprecationWarning,ignore::DeprecationWarning:pymdownx.highlight \
		NO_MKDOCS_2_WARNING=1 PATH="$(CURDIR)/$(DOCS)/bin:$$PATH" mkdocs build

generate: install
	$(BIN)/python -m hypkern.codegen

bench: install
	$(BIN)/python -m bench

# Measures the tables of docs/results/speed.md, and rewrites the manual's tables and plots.
RESULTS := bench/results
COMMON_ROW_OPS := mobius_add mobius_matvec expmap0 logmap0 expmap logmap dist poincare_inner
figures: install
	@test -n "$(LOG)" || { echo "Name a log for phgr's commands: make figures LOG=..."; exit 2; }
	$(BIN)/python -m pip install --quiet --editable ".[peers]"
	rm -f $(addprefix $(RESULTS)/,ops.csv layers.csv unseen.csv)
	$(BIN)/python -m bench --op catalogue --size small medium large serving --out $(RESULTS)/ops.csv
	$(BIN)/python -m bench --op rows --size medium --out $(RESULTS)/ops.csv
	$(BIN)/python -m bench --op $(COMMON_ROW_OPS) --size small large --out $(RESULTS)/ops.csv
	$(BIN)/python -m bench --op layers --out $(RESULTS)/layers.csv
	$(BIN)/python -m bench --unseen --out $(RESULTS)/unseen.csv
	$(BIN)/python -m bench.cliffs --out $(RESULTS)/cliffs.csv
	$(BIN)/python -m bench.workloads --out $(RESULTS)/workloads.csv
	$(BIN)/python -m bench.scale memory --out $(RESULTS)/scale.csv
	$(BIN)/python -m bench.scale linear --out $(RESULTS)/scale.csv
	$(BIN)/python -m bench.errors --out $(RESULTS)/errors.csv
	$(BIN)/python -m bench.commands $(LOG) --out $(RESULTS)/commands.csv
	rm -f build/seconds.csv build/iso.csv
	$(BIN)/python -m bench.reading write build/seconds.csv
	$(BIN)/python -m bench.reading write build/iso.csv --iso
	$(BIN)/python -m bench.reading read build/seconds.csv --out $(RESULTS)/reading.csv
	$(BIN)/python -m bench.reading read build/iso.csv --out $(RESULTS)/reading.csv
	rm build/seconds.csv build/iso.csv
	$(BIN)/python -m bench.pages

# The wheel is compiled by conda-forge's GCC against the oldest glibc that torch's own wheels take.
GLIBC := 2.28
MACHINE := $(shell uname -m)
PACKAGING := $(CURDIR)/build/packaging
TOOLCHAIN := $(CURDIR)/build/toolchain
CONDA ?= micromamba
WHEEL_CXX ?= $(TOOLCHAIN)/bin/$(MACHINE)-conda-linux-gnu-g++
# Triton serves later cards, so only sm_75 needs machine code.
WHEEL_CUDA_ARCHS ?= 7.5+PTX

$(PACKAGING)/bin/auditwheel:
	$(PYTHON) -m venv $(PACKAGING)
	$(PACKAGING)/bin/python -m pip install --quiet auditwheel build patchelf

# Its specs file would write the toolchain's path into each library.
$(TOOLCHAIN)/bin/%-g++:
	@command -v $(CONDA) >/dev/null || { echo "make wheel needs micromamba, or CONDA=conda"; exit 2; }
	$(CONDA) create --quiet --yes --prefix $(TOOLCHAIN) --override-channels --channel conda-forge \
		gxx_linux-$(MACHINE:x86_64=64)=12 sysroot_linux-$(MACHINE:x86_64=64)=$(GLIBC)
	rm $(TOOLCHAIN)/lib/gcc/*/*/specs

# The wheel is built from the sdist, which shows that the sdist is whole.
wheel: $(PACKAGING)/bin/auditwheel $(filter $(TOOLCHAIN)/%,$(WHEEL_CXX))
	rm -rf build/dist
	CXX="$(WHEEL_CXX) -static-libstdc++ -Wl,--exclude-libs,ALL" CUDAHOSTCXX="$(WHEEL_CXX)" \
		HYPKERN_INSTRUCTION_SETS=all HYPKERN_REQUIRE_CUDA=1 TORCH_CUDA_ARCH_LIST="$(WHEEL_CUDA_ARCHS)" \
		HYPKERN_BUILD_CACHE="$(CURDIR)/build/objects" $(PACKAGING)/bin/python -m build --outdir build/dist
	PATH="$(PACKAGING)/bin:$$PATH" auditwheel repair --only-plat \
		--plat manylinux_$(subst .,_,$(GLIBC))_$(MACHINE) --wheel-dir dist build/dist/*.whl
	cp build/dist/*.tar.gz dist

test-arm: install
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.arm -q tests/kernels/test_cpu_library.py \
		$(patsubst %,tests/ops/test_%.py,accuracy cross_entropy linear retrieval rim score)

test-emulated: install
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.emulator -q -n 2 -k cuda \
		tests/ops tests/layers tests/gpu tests/emulator/cases.py

# The oldest Python, torch and Triton that are supported, which GPU images often still have.
OLDEST := .venv-oldest
OLDEST_PYTHON ?= $(firstword $(wildcard $(HOME)/.pyenv/versions/3.12*/bin/python) python3.12)

install-oldest:
	test -x $(OLDEST)/bin/python || $(OLDEST_PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet --no-compile torch==2.11.0 triton==3.6.0
	$(MAKE) VENV=$(OLDEST) install

test-oldest: install-oldest
	$(MAKE) VENV=$(OLDEST) test gpu-report

gpu-compile: install install-oldest
	$(OLDEST)/bin/python -m bench.gpu.compile_check
	$(OLDEST)/bin/python -m bench.gpu.triton_report --quick --target 90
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
