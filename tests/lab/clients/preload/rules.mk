# Programs that know nothing of nicsel, for the preload library to steer.
all: $(addprefix $(O)/,verbs_loaded verbs_plugin.so verbs_churn verbs_import both_lists openmp)

$(O)/%: preload/%.c | $(O)
	$(CC) $(FLAGS) -o $@ $< $(packages) -ldl

$(O)/verbs_loaded: $(SUPPORT)/verbs_loaded.c | $(O)
	$(CC) $(FLAGS) -o $@ $< -ldl

$(O)/verbs_plugin.so: $(SUPPORT)/verbs_plugin.c | $(O)
	$(CC) $(FLAGS) -O2 -shared -fPIC -o $@ $< $(packages)

$(O)/openmp: FLAGS += -fopenmp
