# make            build everything into build/
# make demo       show a choice and its reasons on a built-in machine
# make check      run the tests that need no root, virtual machine or RDMA package; installs nothing
# make test       run every test, those on a real kernel too
# make install    honours PREFIX, LIBDIR and DESTDIR, and installs no system package
# make dist, make portable, make wheel, make deb, make rpm, and cross builds: see docs/building.md
# make lint, make header, make bench, make fuzz, make tsan: see docs/architecture.md

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
DESTDIR ?=

# Only the command line sets these two: in the environment, other builds use the same names.
TARGET = $(CARGO_BUILD_TARGET)
CROSS_COMPILE =

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
BUILD := build$(TARGET:%=/%)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean FORCE

include mk/cross.mk mk/build.mk mk/install.mk mk/test.mk
include mk/cli.mk mk/preload.mk mk/slurm.mk mk/openmpi.mk mk/upstreams.mk mk/packages.mk mk/bench.mk mk/fuzz.mk

clean:
	rm -rf $(BUILD)
	$(CARGO) clean
