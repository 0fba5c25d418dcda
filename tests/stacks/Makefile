# make O=DIR TOOLS=DIR builds the clients for those stacks that scripts/install-tools or
# build-openmpi has put into TOOLS.
FLAGS := -O1 -g -Wall -Wextra -Werror
installed = $(patsubst $(TOOLS)/%/installed,%,$(wildcard $(1:%=$(TOOLS)/%/installed)))

all: $(addprefix $(O)/all_to_all-,$(call installed,mpich openmpi5 openmpi-nicsel))
all: $(addprefix $(O)/traffic-,$(call installed,mpich openmpi5))
all: $(if $(call installed,openmpi5),$(O)/ucx_listener)
all: $(if $(call installed,nccl),$(O)/nccl_devices) $(O)/libbroken_nicsel.so $(O)/libcrash_at_exit.so

# The MPI library needs a newer C++ runtime than the system's, and brings it.
LINK_MPI = $(CC) $(FLAGS) -rdynamic -I$(TOOLS)/$*/include -o $@ $< nap.c \
	-L$(TOOLS)/$*/lib -Wl,-rpath,$(TOOLS)/$*/lib -lmpi -Wl,--allow-shlib-undefined

$(O)/all_to_all-%: all_to_all.c nap.c $(TOOLS)/%/installed | $(O)
	$(LINK_MPI)

$(O)/traffic-%: traffic.c nap.c $(TOOLS)/%/installed | $(O)
	$(LINK_MPI)

$(O)/ucx_listener: ucx_listener.c $(TOOLS)/openmpi5/installed | $(O)
	$(CC) $(FLAGS) -isystem $(TOOLS)/openmpi5/include -o $@ $< \
		-L$(TOOLS)/openmpi5/lib -Wl,-rpath,$(TOOLS)/openmpi5/lib -lucp -lucs -Wl,--allow-shlib-undefined

$(O)/libbroken_nicsel.so: broken_nicsel.c ../../include/nicsel.h | $(O)
	$(CC) $(FLAGS) -shared -fPIC -I../../include -o $@ $<

$(O)/libcrash_at_exit.so: crash_at_exit.c | $(O)
	$(CC) $(FLAGS) -shared -fPIC -o $@ $<

NCCL := $(TOOLS)/nccl/lib/libnccl.so.2

$(O)/nccl_devices: nccl_devices.c $(TOOLS)/nccl/installed | $(O)
	$(CC) $(FLAGS) -o $@ $< -DLIBRARY='"$(NCCL)"' \
		$$(nm -C $(NCCL) | sed -En 's/^(\w+) t (ncclIb(Init|Devices|GetProperties))\([^[]*$$/-D\2_OFFSET=0x\1/p')

$(O):
	mkdir -p $@
