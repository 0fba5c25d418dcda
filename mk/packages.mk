# Packages, and the checks of an install.

.PHONY: deb test-install
check suites: test-install

deb:
	scripts/install-packages build verbs deb
	scripts/make-debs $(BUILD)/deb

test-install: stage
	tests/install/run "$(STAGE)"
