# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with tests/upstreams/build.
# MPICH with ch4:ofi and little else. conda-forge's MPICH lends its launcher.

suite=trixie package=mpich=4.3.0+really4.2.1-1 edited=src/mpid/ch4/netmod/ofi/ofi_nic.c

# Without yaksa, this release lacks a function that only GPU transfers call.
lenient=-Wl,--allow-shlib-undefined

prepare() (
    mkdir tree
    tar -C tree --strip-components=1 --exclude='*/modules/'{ucx,libfabric,hwloc,yaksa} -xf debian/mpich_*.orig.tar.xz
    cd tree || exit
    ./configure --with-device=ch4:ofi --with-libfabric=/usr --with-hwloc=/usr --with-datatype-engine=dataloop \
        --without-yaksa --with-ch4-shmmods=none --enable-ch4-netmod-inline=no --with-pm=none --with-pmi=pmi1 \
        --disable-{fortran,cxx,romio,static,doc} --enable-fast=O0 LDFLAGS=$lenient
    # pkg-config names what a static libfabric would need too.
    sed -i "s/ -lpsm[^ ]*//g" Makefile
    make -j"$(nproc)"
)

compile() {
    make -C tree lib/libmpi.la CPPFLAGS="$(sed -n 's/^CPPFLAGS = //p' tree/Makefile) $cflags" \
        LIBS="$(sed -n 's/^LIBS = //p' tree/Makefile) $libs"
    cp -a tree/lib/.libs/libmpi.so* "$1/"
    cc -Wall -Wextra -Werror -Itree/src/include -o "$1/all_to_all-mpich" "$root/tests/stacks/all_to_all.c" \
        -L"$1" -Wl,-rpath,"$1" $lenient -lmpi
}
