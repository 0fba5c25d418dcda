# cli.mk and preload.mk add what they ship as prerequisites of `install`.

.PHONY: install
install: all
	install -d "$(DESTDIR)$(LIBDIR)/pkgconfig" "$(DESTDIR)$(PREFIX)/include"
	install -m 755 $(BUILD)/$(SHARED) "$(DESTDIR)$(LIBDIR)/"
	ln -sf $(SHARED) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libnicsel.so"
	install -m 644 $(BUILD)/libnicsel.a "$(DESTDIR)$(LIBDIR)/"
	install -m 644 include/nicsel.h "$(DESTDIR)$(PREFIX)/include/"
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(patsubst $(PREFIX)/%,$${prefix}/%,$(LIBDIR))|' \
		-e 's|@VERSION@|$(VERSION)|' pkgconfig/nicsel.pc.in >"$(DESTDIR)$(LIBDIR)/pkgconfig/nicsel.pc"
	chmod 644 "$(DESTDIR)$(LIBDIR)/pkgconfig/nicsel.pc"
