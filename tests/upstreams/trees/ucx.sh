# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with tests/upstreams/build.
# UCX with the verbs transports and no others. Both builds share all but the module for those.

suite=bookworm package=ucx=1.13.1-1 edited=src/uct/ib/base

prepare() (
    dpkg-source --no-check -x debian/*.dsc tree
    cd tree || exit
    ./autogen.sh
    ./configure --prefix="$dir/common" --disable-static --disable-numa --disable-gtest --disable-doxygen-doc \
        --enable-compiler-opt=0 --with-verbs --with-rc --with-ud \
        --without-{mlx5-dv,dc,dm,devx,rdmacm,cm,java,go,cuda,rocm,knem,xpmem,fuse3,bfd,ugni} CFLAGS=-Wno-error
    for part in ucm ucs uct ucp tools/info tools/perf; do
        make -C src/$part -j"$(nproc)"
        make -C src/$part install
    done
    rm "$dir"/common/lib/ucx/libuct_ib.*
)

compile() {
    make -C tree/src/uct/ib -j"$(nproc)" IBVERBS_CPPFLAGS="$cflags" IBVERBS_LDFLAGS="-libverbs $libs"
    cp -a tree/src/uct/ib/.libs/libuct_ib.so* "$1/"
}
