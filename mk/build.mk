# Cargo compiles; the C compiler links the libraries, because rustc cannot version symbols.

CARGO ?= cargo
OBJCOPY ?= objcopy
RELEASE := $(or $(CARGO_TARGET_DIR),target)/release
SONAME := libnicsel.so.1
SHARED := libnicsel.so.$(VERSION)

# The verbs source is built wherever it can be. VERBS=0 leaves it out.
OLD_LIBCLANG := $(if $(filter 0,$(VERBS)),,$(shell scripts/find-libclang))
ifneq ($(OLD_LIBCLANG),)
export LIBCLANG_PATH := $(OLD_LIBCLANG)
FEATURES := --features verbs
endif

# Cargo knows what is stale. $(call refresh,FILE) keeps the target's time when FILE did not change.
refresh = mkdir -p $(@D) && { cmp -s $(1) $@ || cp $(1) $@; }
LINK_SHARED = $(CC) -shared -static-libgcc $(LDFLAGS) -Wl,--gc-sections,-z,defs,-z,relro,-z,noexecstack \
	-Wl,--no-undefined-version,--as-needed
SYSTEM_LIBS := -lpthread -ldl -lm

all: $(BUILD)/$(SHARED) $(BUILD)/libnicsel.a

$(BUILD)/cargo/libnicsel.a: FORCE
	@$(if $(FEATURES),,echo "note: building without the verbs source (--probe), which needs" \
		"libibverbs-dev, librdmacm-dev and libclang 15 or older" >&2)
	$(CARGO) rustc --release --locked -p nicsel --lib --crate-type staticlib $(FEATURES)
	@$(call refresh,$(RELEASE)/libnicsel.a)

# One object whose only globals are the API, so a host can also link other Rust libraries.
$(BUILD)/nicsel.o: $(BUILD)/cargo/libnicsel.a include/nicsel.h
	$(LD) -r --gc-sections --force-group-allocation -o $@ \
		$$(grep -o '^[a-z].*[ *]nicsel_[a-z_]*(' include/nicsel.h | grep -v '^static\|^typedef' | \
		   sed 's/.*\(nicsel_[a-z_]*\)(/-u \1/') $<
	$(OBJCOPY) --wildcard --keep-global-symbol='nicsel_*' --strip-debug -R .llvmbc -R .llvmcmd $@

$(BUILD)/libnicsel.a: $(BUILD)/nicsel.o
	rm -f $@ && $(AR) rcsD $@ $<

$(BUILD)/$(SHARED): $(BUILD)/nicsel.o src/capi/nicsel.map
	$(LINK_SHARED) -Wl,-soname,$(SONAME),--version-script=src/capi/nicsel.map -o $@ $< $(SYSTEM_LIBS)

.PHONY: header
header:
	UPDATE_EXPECTED=1 $(CARGO) test --locked --test header
