# shellcheck shell=bash
# For lab checks whose client should pass on both releases of libfabric.

check_on_each_libfabric() { # NAME COMMAND...
    local title=$1
    shift
    check "$title" "$@"
    check_with libfabric2 "$title, on libfabric 2.x" \
        env LD_LIBRARY_PATH="$LD_LIBRARY_PATH:$LIBFABRIC2_PREFIX/lib" EXPECT_LIBFABRIC_MAJOR=2 "$@"
}
