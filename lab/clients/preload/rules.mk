# Programs that know nothing of nicsel, for the preload library to steer.
PRELOAD_CLIENTS := $(addprefix $(O)/,verbs_loaded verbs_plugin.so verbs_churn verbs_import both_lists)

.PHONY: preload-clients
all preload-clients: $(PRELOAD_CLIENTS)

$(O)/%: preload/%.c | $(O)
	$(CC) $(FLAGS) -o $@ $< $(packages) -ldl

$(O)/%.so: preload/%.c | $(O)
	$(CC) $(FLAGS) -O2 -shared -fPIC -o $@ $< $(packages)
