# The command, with its man pages and shell completions.

all: $(BUILD)/nicsel
install: install-cli

$(BUILD)/nicsel: $(SOURCES) $(shell find cli/src -name '*.rs') cli/Cargo.toml
	$(CARGO) build --release --locked -p nicsel-cli $(FEATURES)
	install -m 755 $(RELEASE)/nicsel $@
	rm -rf $(BUILD)/share && $@ write-manual $(BUILD)/share

.PHONY: install-cli demo
install-cli: $(BUILD)/nicsel
	install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/nicsel"
	cd $(BUILD) && find share -type f -exec install -D -m 644 {} "$(abspath $(DESTDIR)$(PREFIX))/{}" ';'

demo:
	@scripts/install-packages build
	@$(CARGO) build --locked -p nicsel-cli
	@scripts/demo $(or $(CARGO_TARGET_DIR),target)/debug/nicsel $(BUILD)
