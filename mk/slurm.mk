# The Slurm plug-in. Slurm loads only one that was compiled against the headers of its own release.

# Where Slurm is installed, if the compiler does not find <slurm/spank.h> by itself.
SLURM_PREFIX ?=

SPANK_CPPFLAGS := $(CPPFLAGS) -Iinclude $(if $(SLURM_PREFIX),-isystem "$(SLURM_PREFIX)/include")
SPANK_RELEASE := $(shell text=$$(echo SLURM_VERSION_NUMBER | \
	$(CC) $(SPANK_CPPFLAGS) -include slurm/slurm.h -include slurm/spank.h -E -P - 2>/dev/null) && \
	printf '%s' "$$text" | tail -n 1)
SPANK := $(BUILD)/slurm-$(SPANK_RELEASE)/spank_nicsel.so

.PHONY: slurm install-slurm
all: slurm
install: install-slurm
install-slurm: slurm

ifneq ($(SPANK_RELEASE),)
slurm: $(SPANK)

# It holds its own copy of the library. Slurm's functions come from the program that loads it.
$(SPANK): $(wildcard integrations/slurm/*) include/nicsel.h $(BUILD)/nicsel.o
	mkdir -p $(@D)
	$(LINK_SHARED) -Wl,-z,undefs,--version-script=$(filter %.map,$^) -fPIC -O2 -Wall -Wextra $(SPANK_CPPFLAGS) \
		$(CFLAGS) -o $@ $(filter %.c %.o,$^) $(SYSTEM_LIBS)

install-slurm:
	install -D -m 755 $(SPANK) "$(DESTDIR)$(LIBDIR)/nicsel/spank_nicsel.so"
else ifneq ($(SLURM_PREFIX),)
slurm:
	$(error cannot compile $(SLURM_PREFIX)/include/slurm/spank.h)
else
slurm:
	@echo "note: the Slurm plug-in is left out, as <slurm/spank.h> was not found. SLURM_PREFIX=DIR says where Slurm is."
endif
