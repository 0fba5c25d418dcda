# Cargo compiles; the C compiler links the libraries, because rustc cannot version symbols.

CARGO ?= cargo
OBJCOPY ?= objcopy
RELEASE := $(or $(CARGO_TARGET_DIR),target)$(TARGET:%=/%)/release
SONAME := libnicsel.so.1
SHARED := libnicsel.so.$(VERSION)

# The source archive has no rdma-sys.
ifneq ($(wildcard vendor),)
VERBS ?= 0
endif

# The verbs structs are held to rdma-sys's wherever that builds. VERBS=0 leaves the check out.
OLD_LIBCLANG := $(if $(filter 0,$(VERBS)),,$(shell scripts/find-libclang))
ifneq ($(OLD_LIBCLANG),)
export LIBCLANG_PATH := $(OLD_LIBCLANG)
FEATURES := --features verbs
endif

CARGO_FLAGS = --release --locked $(TARGET:%=--target %) $(FEATURES)

# Cargo runs only when one of these has changed, so `make && sudo make install` needs none as root.
SOURCES := $(shell find src -name '*.rs') Cargo.toml Cargo.lock $(BUILD)/features

$(BUILD)/features: FORCE
	@mkdir -p $(@D) && echo '$(FEATURES)' | cmp -s - $@ || echo '$(FEATURES)' >$@

LINK_SHARED = $(CC) -shared -static-libgcc $(LDFLAGS) -Wl,--gc-sections,-z,defs,-z,relro,-z,noexecstack \
	-Wl,--no-undefined-version,--as-needed,-z,nodelete
SYSTEM_LIBS := -lpthread -ldl -lm

all: $(BUILD)/$(SHARED) $(BUILD)/libnicsel.a

$(BUILD)/cargo/libnicsel.a: $(SOURCES)
	$(CARGO) rustc $(CARGO_FLAGS) -p nicsel --lib --crate-type staticlib
	install -D -m 644 $(RELEASE)/libnicsel.a $@

# One object whose only globals are the API, so a caller can also link other Rust libraries.
$(BUILD)/nicsel.o: $(BUILD)/cargo/libnicsel.a abi/nicsel.map
	$(LD) -r --gc-sections --force-group-allocation -o $@ $$(sed -n 's/^ *\(nicsel_.*\);/-u \1/p' abi/nicsel.map) $<
	$(OBJCOPY) --wildcard --keep-global-symbol='nicsel_*' --strip-debug -R .llvmbc -R .llvmcmd $@

$(BUILD)/libnicsel.a: $(BUILD)/nicsel.o
	rm -f $@ && $(AR) rcsD $@ $<

$(BUILD)/$(SHARED): $(BUILD)/nicsel.o abi/nicsel.map
	$(LINK_SHARED) -Wl,-soname,$(SONAME),--version-script=abi/nicsel.map -o $@ $< $(SYSTEM_LIBS)

.PHONY: header
header:
	UPDATE_EXPECTED=1 $(CARGO) test --locked --test header
