# The command.

all: $(BUILD)/nicsel
install: install-cli

$(BUILD)/nicsel: FORCE
	$(CARGO) build --release --locked -p nicsel-cli $(FEATURES)
	@$(call refresh,$(RELEASE)/nicsel)

.PHONY: install-cli demo
install-cli: $(BUILD)/nicsel
	install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/nicsel"

demo:
	@scripts/install-packages build
	@$(CARGO) build --locked -p nicsel-cli
	@scripts/demo $(or $(CARGO_TARGET_DIR),target)/debug/nicsel $(BUILD)
