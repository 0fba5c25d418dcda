# Builds for another machine. TARGET is Rust's name for it, and CROSS_COMPILE the start of its tools' names.

ifneq ($(CROSS_COMPILE),)
ifeq ($(TARGET),)
$(error CROSS_COMPILE needs TARGET, such as aarch64-unknown-linux-gnu)
endif
CC = $(CROSS_COMPILE)gcc
LD = $(CROSS_COMPILE)ld
AR = $(CROSS_COMPILE)ar
OBJCOPY = $(CROSS_COMPILE)objcopy
else ifeq ($(origin TARGET) $(origin CC),command line default)
$(error TARGET needs CROSS_COMPILE, such as aarch64-linux-gnu-, or else CC, LD, AR and OBJCOPY)
endif

ifeq ($(origin TARGET),command line)
CARGO_LINKER := CARGO_TARGET_$(shell echo '$(TARGET)' | tr a-z.- A-Z__)_LINKER
export $(CARGO_LINKER) ?= $(CC)
endif

# rdma-sys would read this machine's headers.
ifneq ($(TARGET),)
VERBS ?= 0
endif
