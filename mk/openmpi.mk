# The autoconf macro.

.PHONY: install-aclocal test-autoconf

install: install-aclocal
install-aclocal:
	install -D -m 644 pkgconfig/nicsel.m4 "$(DESTDIR)$(PREFIX)/share/aclocal/nicsel.m4"

suites: test-autoconf
test-autoconf: stage
	tests/install/autoconf/run "$(STAGE)"
