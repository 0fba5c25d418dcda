# shellcheck shell=bash
# Ways of starting a job on the flat network that steering must not spoil.
# shellcheck disable=SC2154 # $tools is the harness's.

on_flat() { # JOB_USES-ARGUMENT...
    network flat
    job_uses "$@"
}

for way in preload run; do
    check_with mpich "MPICH with its first NIC excluded, $way" \
        on_flat '[23] [23] | [23] [23]' mpich-ofi $way node0:2,node1:2 NICSEL_EXCLUDE=rxe1
done
check_with mpich "run around the launcher spreads the ranks of mpich-ofi" on_flat '1 1 2 3' mpich-ofi around node0:4
check_with mpich "and those of mpich-ucx" on_flat '1[23] 1[23] 23 23' mpich-ucx around node0:4

fails_for_a_crash_at_exit() {
    network flat
    contains "$(shim=$CLIENTS/libcrash_at_exit.so job_uses '*' mpich-ofi preload node0:1,node1:1)" "crashes only when it is steered"
}
check_with mpich "a job that crashes at exit only when steered fails its check" fails_for_a_crash_at_exit

# The GID index that UCX 1.22 sends from when it connects to itself.
ucx_gid() { # COMMAND...
    UCX_TLS=rc UCX_LOG_LEVEL=debug "$@" "$tools/openmpi5/bin/ucx_info" -e -u t -P inter >/tmp/ucx 2>&1
    sed -En 's/.* ah_attr .* sgid_index=([0-9]+).*/\1/p' /tmp/ucx | sort -u
}

takes_the_second_address() {
    network flat
    rm /tmp/network
    ip address add 198.18.9.12/24 dev nic2
    ip rule add pref 10 oif nic2 to 198.18.9.12 lookup local
    for _ in {1..100}; do [[ $(</sys/class/infiniband/rxe2/ports/1/gids/2) == *:c612:090c ]] || sleep 0.1; done
    same "$(ucx_gid env UCX_NET_DEVICES=rxe2:1)" 1
    same "$(ucx_gid nicsel run --include 198.18.9.0/24 --)" 2
}
check_with openmpi5 "UCX takes the GID of a second address that run includes" takes_the_second_address
