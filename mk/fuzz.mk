# ONLY=NAME fuzzes one of these. Keep what is found in tests/fuzz/inputs, under a name that starts with "NAME-".
# What is found for ping goes into cli/tests/ping/inputs.
FUZZ_TARGETS = settings site files visible hosts source sysfs netlink record ping calls
FUZZ_SECONDS ?= 300
# "none" is several times faster, and enough for the parsers, which have no unsafe code.
FUZZ_SANITIZER ?= address

.PHONY: fuzz tsan
fuzz:
	scripts/install-packages build fuzz
	command -v cargo-fuzz >/dev/null || $(CARGO) install cargo-fuzz --locked
	for target in $(or $(ONLY),$(FUZZ_TARGETS)); do \
		if [ $$target = source ]; then seeds=tests/data bytes=12000; \
		elif [ $$target = ping ]; then seeds=cli/tests/ping/inputs bytes=4000; else seeds= bytes=600; fi; \
		mkdir -p $(BUILD)/fuzz/$$target && \
		FUZZ_TARGET=$$target RUSTC_BOOTSTRAP=1 $(CARGO) fuzz run --fuzz-dir tests/fuzz/.libfuzzer --codegen-units 16 \
			--sanitizer $(FUZZ_SANITIZER) fuzz $(BUILD)/fuzz/$$target tests/fuzz/inputs $$seeds -- \
			-max_total_time=$(FUZZ_SECONDS) -timeout=20 -max_len=$$bytes \
			-artifact_prefix=$(BUILD)/fuzz/$$target- || exit; \
	done

# ThreadSanitizer has to see the standard library's own synchronisation, so that is compiled too.
tsan:
	scripts/install-tools rust-src
	PATH="$(CACHE)/nicsel/rust-src/bin:$$PATH" RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zsanitizer=thread \
		cargo test --locked -Zbuild-std --target $(HOST) --target-dir $(BUILD)/tsan -p nicsel \
		--config profile.test.package.nicsel.opt-level=0 --lib --test readings --test policies --test steering
