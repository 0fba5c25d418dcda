.PHONY: bench bench-staged

# ONLY=NAME runs one of: cold, files, list, routes, lab, limits, plan, peers, reports, prefix, shim, check, ps, ping, ucx, bandwidth.
bench:
	scripts/install-packages build verbs bench
	$(MAKE) bench-staged

bench-staged: stage
	$(STAGED) benches/run "$(STAGE)" $(ONLY)
