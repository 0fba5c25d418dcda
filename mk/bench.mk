.PHONY: bench bench-staged

# ONLY=NAME runs one of: cold, lab, plan, peers, prefix, shim, check, ping.
bench:
	scripts/install-packages build verbs bench
	$(MAKE) bench-staged

bench-staged: stage
	$(STAGED) benches/run "$(STAGE)" $(ONLY)
