# Upstreams' own source trees, each stock and grafted onto nicsel. ONLY names some of them.

TREES = $(or $(ONLY),usnic openib tensorpipe ucx mpich)
UPSTREAM_CLIENTS := $(abspath $(BUILD)/upstreams)

.PHONY: upstreams test-upstreams
upstreams: stage
	scripts/install-packages build verbs test upstreams
	tests/upstreams/build "$(STAGE)" $(TREES)
	$(STAGED) $(MAKE) -C tests/upstreams O="$(UPSTREAM_CLIENTS)" UPSTREAMS="$(CACHE)/nicsel/upstreams"

# usnic needs no virtual machine, and MPICH needs two.
ON_ONE_NODE = $(filter-out usnic mpich,$(TREES))
test-upstreams: upstreams
	$(if $(filter usnic,$(TREES)),STAGE="$(STAGE)" CLIENTS="$(UPSTREAM_CLIENTS)" tests/upstreams/run usnic)
	$(if $(ON_ONE_NODE),$(VM) -e CLIENTS="$(UPSTREAM_CLIENTS)" -- tests/upstreams/run $(ON_ONE_NODE))
	$(if $(filter mpich,$(TREES)),$(VM) -2 -e CLIENTS="$(UPSTREAM_CLIENTS)" -- tests/upstreams/run mpich)
