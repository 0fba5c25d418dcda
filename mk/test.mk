# The test suites. All but the Rust one use a staged install, through pkg-config.

STAGE := $(abspath $(BUILD)/stage)
STAGED := PKG_CONFIG_PATH="$(STAGE)/lib/pkgconfig" LD_LIBRARY_PATH="$(STAGE)/lib" PATH="$(STAGE)/bin:$$PATH"
WARNINGS := -Wall -Wextra -Werror

# A prefix that holds libfabric 2.x, to run the libfabric tests on that too.
LIBFABRIC2_PREFIX ?=
export LIBFABRIC2_PREFIX

.PHONY: test suites stage test-rust test-c test-lab lab-clients lint

# A second make, because the packages decide whether the verbs source can be built.
test:
	scripts/install-packages build verbs test
	$(MAKE) suites

suites: test-rust test-c test-lab

stage: all
	$(MAKE) -s install PREFIX="$(STAGE)" LIBDIR="$(STAGE)/lib" DESTDIR=

test-rust:
	$(CARGO) test --locked --workspace $(FEATURES)

# ONLY=NAME runs one C test or one lab check.
test-c: stage
	$(STAGED) c-tests/run $(ONLY)

lab-clients: stage
	$(STAGED) $(MAKE) -C tests/lab/clients O="$(abspath $(BUILD)/lab)"

test-lab: lab-clients
	tests/lab/rdma-vm -t 2400 -e STAGE="$(STAGE)" -e CLIENTS="$(abspath $(BUILD)/lab)" \
		-e LIBFABRIC2_PREFIX="$(LIBFABRIC2_PREFIX)" -- tests/lab/run-checks $(ONLY)

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	$(CARGO) clippy --locked --workspace --all-targets --features verbs -- -D warnings
	grep -rlE '^(#!/.*\bbash|# shellcheck shell=bash)' --exclude-dir=.git --exclude-dir=build \
		--exclude-dir=target . | xargs shellcheck -x
