# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with tests/upstreams/build.
# A BTL of Open MPI 4.1 needs no configure: it compiles against the headers of Debian's own build.

suite=bookworm package=openmpi=4.1.4-3 edited=opal/mca/btl/$name

unpack_btl() {
    mkdir tree include
    tar -C tree --strip-components=1 --exclude '*/pmix3x' -xf debian/openmpi_*.orig.tar.xz openmpi-4.1.4/opal
    cat >include/opal_config.h <<'END'
#include_next "opal_config.h"
#undef OPAL_HAVE_RDMACM
#define OPAL_HAVE_RDMACM 1
#undef OPAL_BTL_USNIC_UNIT_TESTS
#define OPAL_BTL_USNIC_UNIT_TESTS 0
END
}

compile_btl() { # DIR FILE-OR-OPTION...
    cd "tree/$edited" || return
    # shellcheck disable=SC2086 # Lists of options.
    mpicc.openmpi -shared -fPIC -mcx16 -O1 -Werror=implicit-function-declaration -DBTL_IN_OPAL=1 -DOMPI_LIBMPI_NAME='"mpi"' \
        -I"$dir/include" -idirafter "$dir/tree" -I. $cflags -o "$1/mca_btl_$name.so" \
        "${@:2}" -lopen-pal $libs
}
