# The worked replacements in examples/, each with what it needs to run.
MIGRATION_LIBS = $(shell pkg-config --cflags --libs nicsel libibverbs)

all: $(O)/libompi_ofi_select.so $(O)/openib_scan $(O)/ucx_ports $(O)/tensorpipe_open

$(O)/libompi_ofi_select.so: ../../../examples/ompi_ofi_select.c $(HEADERS) | $(O)
	$(CC) $(FLAGS) -shared -fPIC -o $@ $< $(shell pkg-config --cflags --libs nicsel libfabric)

$(O)/openib_scan: migration/openib_scan.c ../../../examples/openib_port_scan.c $(HEADERS) | $(O)
	$(CC) $(FLAGS) -o $@ $< $(MIGRATION_LIBS)

$(O)/ucx_ports: migration/ucx_ports.c ../../../examples/ucx_port_check.c $(HEADERS) | $(O)
	$(CC) $(FLAGS) -o $@ $< $(MIGRATION_LIBS)

$(O)/tensorpipe_open: migration/tensorpipe_open.cc ../../../examples/tensorpipe_context.cc $(HEADERS) | $(O)
	$(CXX) -std=c++17 $(FLAGS) -o $@ $< $(MIGRATION_LIBS)
