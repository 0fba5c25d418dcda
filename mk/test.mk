# The test suites. All but the Rust one use a staged install, through pkg-config.

STAGE := $(abspath $(BUILD)/stage)
STAGED := PKG_CONFIG_PATH="$(STAGE)/lib/pkgconfig" LD_LIBRARY_PATH="$(STAGE)/lib" PATH="$(STAGE)/bin:$$PATH"
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)
WARNINGS := -Wall -Wextra -Werror

# A prefix that holds libfabric 2.x, to run the libfabric tests on that too.
LIBFABRIC2_PREFIX ?=
export LIBFABRIC2_PREFIX

.PHONY: check test suites stage rust-tests test-rust test-c test-c-plain test-compat test-launchers test-lab lab-clients test-stacks test-release lint

# preload.mk and packages.mk add their suites to these.
check: test-rust test-c-plain test-compat
suites: test-rust test-c test-compat test-launchers test-lab

# A second make, because the packages decide whether rdma-sys can be built.
test:
	scripts/install-packages build verbs test
	$(MAKE) suites

stage: all
	$(MAKE) -s install PREFIX="$(STAGE)" LIBDIR="$(STAGE)/lib" DESTDIR=

rust-tests:
	$(CARGO) test --locked --workspace $(FEATURES) --no-run

test-rust:
	CARGO="$(CARGO)" tests/run-rust $(FEATURES)

# ONLY=NAME runs one C test or one lab check.
test-c: stage
	$(STAGED) c-tests/run $(ONLY)

# Those that name no input.
test-c-plain: stage
	$(STAGED) c-tests/run $(patsubst c-tests/test_%.c,%,$(shell grep -LE '^ . (Needs|Headers):' c-tests/test_*.c))

test-compat: stage
	tests/compat/run "$(STAGE)"

test-launchers: stage
	$(STAGED) tests/launchers/run

lab-clients: stage
	$(STAGED) $(MAKE) -C tests/lab/clients O="$(abspath $(BUILD)/lab)"

VM = tests/lab/rdma-vm -t 3600 -e STAGE="$(STAGE)" -e XDG_CACHE_HOME="$(CACHE)" $${MAY_LACK+-e "MAY_LACK=$$MAY_LACK"}
LAB = $(VM) -e CLIENTS="$(abspath $(BUILD)/lab)" -e LIBFABRIC2_PREFIX="$(LIBFABRIC2_PREFIX)"

# A name that is not a two-node check's goes to run-checks, which refuses one that it does not know.
ONLY_TWO = $(filter $(basename $(notdir $(wildcard tests/lab/two-nodes/*.sh))),$(ONLY))
ONLY_ONE = $(filter-out gpus $(ONLY_TWO),$(ONLY))

test-lab: lab-clients
ifneq ($(if $(ONLY),$(ONLY_ONE),all),)
	$(LAB) -- tests/lab/run-checks $(ONLY_ONE)
endif
ifneq ($(if $(ONLY),$(filter gpus,$(ONLY)),all),)
	$(LAB) -a -g -- tests/lab/run-gpu-checks
endif
ifneq ($(if $(ONLY),$(ONLY_TWO),all),)
	$(LAB) -2 -- tests/lab/run-two-nodes $(ONLY_TWO)
endif

test-stacks: stage
	$(MAKE) -C tests/stacks O="$(abspath $(BUILD)/stacks)" TOOLS="$(CACHE)/nicsel"
	$(VM) -2 -e CLIENTS="$(abspath $(BUILD)/stacks)" -e VENV="$(WHEEL)" -- tests/stacks/run $(ONLY)

# What a release needs besides .ci/run: packages, other machines, and the other stack checks and upstreams.
test-release:
	scripts/install-packages build verbs test rpm aarch64
	scripts/install-tools slurm mpich nccl openmpi5 aarch64 aarch64-rdma portable
	$(MAKE) test-upstreams ONLY="tensorpipe ucx mpich"
	$(MAKE) test-stacks ONLY="linked table flat ping like-stock"
	$(MAKE) test-packages test-archive test-aarch64 test-wheel
	$(MAKE) wheel ARCH=aarch64

FUZZER := --manifest-path tests/fuzz/.libfuzzer/Cargo.toml

PYTHON_FILES := python examples tests/install tests/lab/clients
RUFF := "$(CACHE)/nicsel/ruff/bin/ruff"

lint:
	$(CARGO) fmt --all --check
	$(CARGO) fmt $(FUZZER) --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	$(if $(FEATURES),$(CARGO) clippy --locked --workspace --all-targets $(FEATURES) -- -D warnings, \
		@echo "skip  clippy with the verbs feature: rdma-sys cannot be built here")
	$(CARGO) clippy --locked $(FUZZER) --target-dir $(or $(CARGO_TARGET_DIR),target) -- -D warnings
	grep -rlE '^(#!/.*\bbash|# shellcheck shell=bash)' --exclude-dir=.git --exclude-dir=build \
		--exclude-dir=target . | xargs shellcheck -x
	scripts/install-tools ruff
	$(RUFF) check --no-cache --line-length 120 $(PYTHON_FILES)
	$(RUFF) format --no-cache --line-length 120 --check $(PYTHON_FILES)
	mypy --strict --cache-dir /dev/null python/nicsel examples/worker.py
