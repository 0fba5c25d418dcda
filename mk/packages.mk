# Archives and packages, and the checks of an install.

ARCHIVE := $(BUILD)/dist/nicsel-$(VERSION).tar.xz

ifneq ($(and $(TARGET),$(filter deb rpm portable,$(MAKECMDGOALS))),)
$(error deb, rpm and portable build for this machine, and take no TARGET)
endif

.PHONY: dist portable deb rpm test-install test-archive test-aarch64
check suites: test-install

dist:
	CARGO="$(CARGO)" scripts/make-dist $(ARCHIVE)

portable:
	scripts/install-tools portable
	+CARGO="$(CARGO)" scripts/make-portable $(BUILD)/portable $(VERSION)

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

# These two build everything anew, and so are not part of `test`.
test-archive:
	tests/install/run-archive

test-aarch64:
	tests/install/run-aarch64
