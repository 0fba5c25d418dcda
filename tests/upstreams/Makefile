# make O=DIR builds the programs and stand-ins of these tests, against the nicsel that pkg-config finds.
# UPSTREAMS is where tests/upstreams/build has left its results.
FLAGS = -O1 -g -Wall -Wextra -Werror -I../../c-tests/support
# A stand-in has the signatures of what it stands for.
STANDIN = $(CC) $(FLAGS) -Wno-unused-parameter -shared -fPIC -o $@ $(filter %.c,$^)

all: $(O)/sizes $(O)/libverbs_watch.so $(O)/libwrong_class.so $(if $(wildcard $(UPSTREAMS)/usnic/installed),$(O)/libusnic-fi.so)

$(O)/sizes: sizes.c | $(O)
	mpicc.openmpi $(FLAGS) -o $@ $<

$(O)/libverbs_watch.so: verbs_watch.c | $(O)
	$(STANDIN)

$(O)/libwrong_class.so: usnic/wrong_class.c | $(O)
	$(STANDIN) $$(pkg-config --cflags nicsel)

$(O)/libusnic-fi.so: usnic/provider.c usnic/datapath.c usnic/standin.h | $(O)
	$(STANDIN) -idirafter "$(UPSTREAMS)/usnic/include" -lfabric

$(O):
	mkdir -p $@
