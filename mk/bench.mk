.PHONY: bench bench-staged

# ONLY=NAME runs one of the benchmarks that the end of benches/run lists.
bench:
	scripts/install-packages build verbs bench
	$(MAKE) bench-staged

bench-staged: stage
	$(STAGED) benches/run "$(STAGE)" $(ONLY)
