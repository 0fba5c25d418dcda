# shellcheck shell=bash disable=SC2154 # $upstreams is the runner's.
# MPICH 4.2 on the two-node lab, over a libfabric that gives PCI addresses. rxe0 is down, rxe1 is near ranks 0 and 1 of
# a node, and rxe2 and rxe3 are near ranks 2 and 3.
. tests/stacks/jobs.sh

# A rank's digits are the devices on which it has connections. Its first NIC talks to the first NIC of each peer.
mpich_uses() { # PATTERN stock|nicsel HOSTS [VARIABLE=VALUE...]
    network flat
    CLIENTS=$upstreams/mpich/$2 job_uses "$1" mpich-ofi stock "$3" "LD_LIBRARY_PATH=$STAGE/lib" \
        "LD_PRELOAD=$tools/mpich/lib/libfabric.so.1" FI_OFI_RXM_MSG_RX_SIZE=32 MPIR_CVAR_NOLOCAL=0 "${@:4}"
}

needs='upstreams/mpich mpich'
check_with "$needs" "MPICH, stock" mpich_uses '1 1 2 3 | 1 1 2 3' stock node0:4,node1:4
check_with "$needs" "MPICH under the policy mpich takes the same NICs, despite a misspelt variable" \
    mpich_uses '1 1 2 3 | 1 1 2 3' nicsel node0:4,node1:4 NICSEL_SPREAD=sockets

# With a rank on each socket, MPICH's turn by local rank skips the first near NIC of the second.
check_with "$needs" "MPICH, stock, a rank on each socket" mpich_uses '1 3 | 1 3' stock node0:2,node1:2
check_with "$needs" "so does the policy mpich" mpich_uses '1 3 | 1 3' nicsel node0:2,node1:2
check_with "$needs" "under auto each rank has a near NIC" mpich_uses '1 2 | 1 2' nicsel node0:2,node1:2 NICSEL_POLICY=auto
