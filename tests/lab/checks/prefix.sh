# shellcheck shell=bash
# A real message prefix: verbs datagrams have 40 bytes, on receives only.
. tests/lab/libfabric.sh

check_on_each_libfabric "verbs datagrams of 0, 1 and the most bytes arrive intact" fi_prefix 192.0.2.11
