# shellcheck shell=bash disable=SC2154 # The variables are shared with tests/upstreams/build.
. "$root/tests/upstreams/btl.sh"

prepare() { unpack_btl; }

compile() {
    compile_btl "$1" btl_openib.c btl_openib_{component,endpoint,frag,proc,lex,mca,ini,async,xrc,ip,put,get,atomic}.c \
        connect/btl_openib_connect_{base,empty,rdmacm,udcm}.c -lmca_common_verbs -libverbs -lrdmacm
}
