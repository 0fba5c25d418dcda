# The autoconf macro, and an Open MPI that finds nicsel with it.

.PHONY: install-aclocal test-autoconf openmpi

install: install-aclocal
install-aclocal:
	install -D -m 644 pkgconfig/nicsel.m4 "$(DESTDIR)$(PREFIX)/share/aclocal/nicsel.m4"

suites: test-autoconf
test-autoconf: stage
	tests/install/autoconf/run "$(STAGE)"

test-stacks: $(if $(filter linked,$(or $(ONLY),linked)),openmpi)
openmpi: stage
	tests/stacks/build-openmpi "$(STAGE)" "$(CACHE)/nicsel/openmpi-nicsel"
