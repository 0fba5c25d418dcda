# Other files add what they ship as prerequisites of `install`.

# Recipes put these between double quotes, where a ~ is no home directory either.
unquotable = $(strip $(foreach mark," ` $$ \,$(findstring $(mark),$1)) $(if $(filter ~%,$(firstword $1)),~))
$(foreach name,PREFIX LIBDIR DESTDIR,$(if $(call unquotable,$($(name))), \
	$(error $(name) cannot have $(call unquotable,$($(name))) in it: $($(name)))))

.PHONY: install
install: all
	install -d "$(DESTDIR)$(LIBDIR)" "$(DESTDIR)$(PREFIX)/include"
	install -m 755 $(BUILD)/$(SHARED) "$(DESTDIR)$(LIBDIR)/"
	ln -sf $(SHARED) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libnicsel.so"
	install -m 644 $(BUILD)/libnicsel.a "$(DESTDIR)$(LIBDIR)/"
	install -m 644 include/nicsel.h include/nicsel-dl.h "$(DESTDIR)$(PREFIX)/include/"
	scripts/install-paths $(VERSION) "$(PREFIX)" "$(LIBDIR)" "$(DESTDIR)"
