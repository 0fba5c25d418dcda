# Archives and packages, and the checks of an install.

ARCHIVE := $(BUILD)/dist/nicsel-$(VERSION).tar.xz
# The portable binaries and the wheel are for this machine, or with ARCH=aarch64 on the command line for that.
ARCH = $(shell uname -m)

ifneq ($(and $(TARGET),$(filter deb rpm portable wheel,$(MAKECMDGOALS))),)
$(error deb, rpm, portable and wheel take no TARGET)
endif

.PHONY: dist portable wheel deb rpm test-install test-packages test-wheel test-archive test-aarch64
check suites: test-install

dist:
	CARGO="$(CARGO)" scripts/make-dist $(ARCHIVE)

portable:
	+CARGO="$(CARGO)" scripts/make-portable $(BUILD)/portable $(VERSION) $(ARCH)

wheel: portable
	scripts/install-packages wheel
	scripts/make-wheel $(BUILD)/portable/nicsel-$(VERSION)-linux-$(ARCH).tar.gz $(BUILD)/wheel $(VERSION) $(ARCH)

deb:
	scripts/install-packages build verbs deb
	scripts/make-debs $(BUILD)/deb

# --nodeps, because rpm does not know of a Rust from rustup.
rpm: dist
	scripts/install-packages build rpm
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && \
	rpmbuild -tb --nodeps $(if $(SPANK_RELEASE),--with slurm) --define "_topdir $$work" \
		--define "_rpmdir $$work/RPMS" $(ARCHIVE) && \
	install -D -m 644 -t $(BUILD)/rpm "$$work"/RPMS/*/*.rpm

test-install: stage
	tests/install/run "$(STAGE)"

test-packages: stage
	tests/install/run-packages

VENV = $(abspath $(BUILD)/venv)
test-wheel: wheel
	tests/install/run-wheel $(BUILD)/wheel/nicsel-$(VERSION)-*_$(ARCH).whl "$(VENV)"
	$(MAKE) test-stacks ONLY=wheel WHEEL="$(VENV)"

test-archive:
	tests/install/run-archive

test-aarch64:
	tests/install/run-aarch64
