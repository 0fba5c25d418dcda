EXTRA_PROGRAMS = first_nic
bin_PROGRAMS = $(first_nic)
first_nic_SOURCES = first_nic.c
first_nic_CFLAGS = -Wall -Wextra -Werror $(NICSEL_CFLAGS)
first_nic_LDADD = $(NICSEL_LIBS)
