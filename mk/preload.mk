# The preload library.

PRELOAD := $(BUILD)/libnicsel-preload.so
PRELOAD_HOOKS := $(shell sed -n 's/^\(nicsel_[^ ]*\) .*/\1/p' preload/exports)

all: $(PRELOAD)
install: install-preload
suites: test-preload

$(BUILD)/cargo/libnicsel_preload.a: $(SOURCES) $(shell find preload/src -name '*.rs') preload/Cargo.toml
	$(CARGO) rustc $(CARGO_FLAGS) -p nicsel-preload --lib --crate-type staticlib
	install -D -m 644 $(RELEASE)/$(@F) $@

# One object whose only globals are the hooks. The one constructor, which saves argv for Rust's
# std::env::args, goes: every process would pay for it.
$(BUILD)/preload.o: $(BUILD)/cargo/libnicsel_preload.a preload/exports
	$(LD) -r --gc-sections --force-group-allocation -o $@ $(PRELOAD_HOOKS:%=-u %) $<
	$(OBJCOPY) $(PRELOAD_HOOKS:%=-G %) --strip-debug -R .llvmbc -R .llvmcmd -R '.init_array*' $@
	$(OBJCOPY) --redefine-syms=preload/exports $@

# The loader binds unversioned references to the first node, so that one stays empty.
$(BUILD)/preload.map: preload/exports
	mkdir -p $(@D) && { echo 'NICSEL_PRELOAD {};'; sed -n 's/^nicsel_.*@\(.*\)/\1 {};/p' $<; } >$@

# -Bsymbolic, so that the hook that dlsym hands out is ours and not an earlier interposer's.
$(PRELOAD): $(BUILD)/preload.o $(BUILD)/preload.map
	$(LINK_SHARED) -nostartfiles -Wl,-Bsymbolic,-soname,$(@F),--version-script=$(BUILD)/preload.map \
		-o $@ $< $(SYSTEM_LIBS)

.PHONY: install-preload test-preload
install-preload: $(PRELOAD)
	install -D -m 755 $< "$(DESTDIR)$(LIBDIR)/$(<F)"

test-preload: stage
	$(STAGED) preload/tests/run "$(STAGE)/lib/$(notdir $(PRELOAD))"
