# ONLY=NAME fuzzes one of: settings, source, sysfs, calls. Keep what is found in tests/fuzzed/inputs.
FUZZ_SECONDS ?= 300

.PHONY: fuzz
fuzz:
	scripts/install-packages build fuzz
	command -v cargo-fuzz >/dev/null || $(CARGO) install cargo-fuzz --locked
	for target in $(or $(ONLY),settings source sysfs calls); do \
		mkdir -p $(BUILD)/fuzz/$$target && \
		FUZZ_TARGET=$$target RUSTC_BOOTSTRAP=1 $(CARGO) fuzz run --fuzz-dir fuzz fuzz \
			$(BUILD)/fuzz/$$target tests/fuzzed/inputs tests/data -- -max_total_time=$(FUZZ_SECONDS) \
			-timeout=20 -max_len=12000 -artifact_prefix=$(BUILD)/fuzz/$$target- || exit; \
	done
