# The command, and the man pages and shell completions that it writes.

all: $(BUILD)/nicsel $(BUILD)/manual
install: install-cli

$(BUILD)/nicsel: $(SOURCES) $(shell find cli/src -name '*.rs') cli/Cargo.toml
	$(CARGO) build $(CARGO_FLAGS) -p nicsel-cli
	install -m 755 $(RELEASE)/nicsel $@

# A command for another machine cannot run here, so a quick build for this one stands in.
HOST = $(shell $(CARGO) -vV | sed -n 's/^host: //p')
NATIVE_NICSEL = $(if $(and $(TARGET),$(filter-out $(HOST),$(TARGET))), \
	env -u CARGO_BUILD_TARGET $(CARGO) run --locked -p nicsel-cli --,$(BUILD)/nicsel)

$(BUILD)/manual: $(BUILD)/nicsel include/nicsel.h
	rm -rf $(BUILD)/share
	$(NATIVE_NICSEL) write-manual $(BUILD)/share --header include/nicsel.h \
		--date $$(date -u +%F $(if $(SOURCE_DATE_EPOCH),-d @$(SOURCE_DATE_EPOCH),-r include/nicsel.h))
	touch $@

.PHONY: install-cli demo
install-cli: $(BUILD)/nicsel $(BUILD)/manual
	install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/nicsel"
	install -D -m 755 -t "$(DESTDIR)$(PREFIX)/share/nicsel" examples/slurm-prolog examples/slurm-task-prolog
	for page in packaging/man/*; do \
		install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man$${page##*.}" $$page || exit; \
	done
	for file in $$(cd $(BUILD) && find share -type f); do \
		install -D -m 644 $(BUILD)/$$file "$(DESTDIR)$(PREFIX)/$$file" || exit; \
	done

demo:
	@scripts/install-packages build
	@$(CARGO) build --locked -p nicsel-cli
	@scripts/demo $(or $(CARGO_TARGET_DIR),target)/debug/nicsel $(BUILD)
