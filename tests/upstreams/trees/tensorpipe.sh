# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with tests/upstreams/build.
# TensorPipe's ibv transport, linked with its own tests of that transport.

suite=trixie package=tensorpipe=0.0~git20220513.bb1473a-5 edited=tensorpipe/transport/ibv

objects() { # FILE...
    # shellcheck disable=SC2086 # A list of options.
    printf '%s\n' "$@" | xargs -P "$(nproc)" -I{} c++ -std=c++14 -I. ${cflags:-} -c {} -o {}.o
}

prepare() (
    dpkg-source --no-check -x debian/*.dsc tree
    cd tree || exit
    objects tensorpipe/common/{address,epoll_loop,error,fd,ibv,socket,system}.cc tensorpipe/transport/error.cc \
        tensorpipe/test/{test.cc,transport/*.cc,transport/ibv/*.cc}
)

compile() {
    cd tree || return
    objects "$edited"/*.cc
    find . -name '*.cc.o' >objects
    c++ -o "$1/ibv_tests" @objects -lgtest_main -lgmock -lgtest -pthread -ldl
}
