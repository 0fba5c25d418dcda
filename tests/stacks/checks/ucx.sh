# shellcheck shell=bash
# Steering takes nothing from real UCX but RDMA ports, and nothing that the user gave it.
# shellcheck disable=SC2154 # $tools is the harness's.

steer=(nicsel run --cpus 2 --local-rank 1 --local-size 2 --)

# The network devices of an endpoint to another node.
ucx_devices() { # COMMAND...
    "$@" "$tools/openmpi5/bin/ucx_info" -e -u t -P inter 2>&1 | tee /dev/stderr |
        sed -En 's|^# +lane\[.* ([0-9]+:)?[a-z_0-9]+/([a-z0-9]+).*|\2|p' | sort -u | xargs
}

keeps_its_files_device() {
    network flat
    UCX_CONFIG_DIR=$(mktemp -d)
    export UCX_CONFIG_DIR UCX_TLS=rc
    same "$(ucx_devices "${steer[@]}")" "rxe2 rxe3"
    echo 'UCX_NET_DEVICES = rxe1:1' >"$UCX_CONFIG_DIR/ucx.conf"
    same "$(ucx_devices "${steer[@]}")" rxe1
}
check_with openmpi5 "UCX uses a device that only ucx.conf names" keeps_its_files_device

without_verbs() {
    network flat
    job_uses '- | -' mpich-ucx run node0:1,node1:1 'UCX_MODULES=^ib,rdmacm,cma' UCX_TLS=^sm NICSEL_EXCLUDE=rxe2
}
check_with mpich "a UCX without verbs runs over TCP" without_verbs

reaches_a_listener() {
    network flat
    exits 1 env UCX_NET_DEVICES=rxe2:1,rxe3:1 ucx_listener 198.19.0.10
    "${steer[@]}" ucx_listener 198.19.0.10
}
check_with openmpi5 "a UCX client reaches a listener by the management address" reaches_a_listener
