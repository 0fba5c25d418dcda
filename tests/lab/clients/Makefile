# make O=DIR builds every client against the nicsel that pkg-config finds.
# A line " * Needs: PACKAGE..." in a source names the pkg-config packages that it links.
O ?= .
SUPPORT := ../../../c-tests/support
FLAGS = -O1 -g -Wall -Wextra -Werror -pthread -I$(SUPPORT)
needs = $(shell sed -n 's/^ \* Needs: //p' $<)
packages = $(if $(needs),$(shell pkg-config --cflags --libs $(needs)))
HEADERS := $(wildcard *.h $(SUPPORT)/*.h) ../../../include/nicsel.h ../../../examples/failover.c

all: $(patsubst %.c,$(O)/%,$(wildcard *.c)) $(O)/tp_ping $(O)/libompi_ofi_select.so

$(O)/%: %.c $(HEADERS) | $(O)
	$(CC) $(FLAGS) -o $@ $< $(packages)

$(O)/tp_ping: tp_ping.cc | $(O)
	$(CXX) $(FLAGS) -o $@ $< -ltensorpipe

$(O)/libompi_ofi_select.so: ../../../examples/ompi_ofi_select.c $(HEADERS) | $(O)
	$(CC) $(FLAGS) -shared -fPIC -o $@ $< $(shell pkg-config --cflags --libs nicsel libfabric)

$(O):
	mkdir -p $@

include $(wildcard */rules.mk)
