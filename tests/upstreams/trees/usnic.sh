# shellcheck shell=bash disable=SC2154 # The variables are shared with tests/upstreams/build.
. "$root/tests/upstreams/btl.sh"

# Debian's libfabric-dev lacks the header of usnic's extensions.
prepare() {
    unpack_btl
    "$root/tests/stacks/debian-source" trixie libfabric "$dir/debian/libfabric"
    mkdir include/rdma
    tar -xOf debian/libfabric/*.orig.tar.xz --wildcards '*/fi_ext_usnic.h' >include/rdma/fi_ext_usnic.h
    # The BTL refuses a libfabric before 1.3 for faults in its address vectors, which the stand-in does not have.
    sed -i 's/api < FI_VERSION(1, 3)/api < FI_VERSION(1, 0)/' "tree/$edited/btl_usnic_component.c"
}

compile() {
    local sources=("$dir/tree/$edited"/*.c)
    compile_btl "$1" "${sources[@]}" -lfabric -lhwloc
}
