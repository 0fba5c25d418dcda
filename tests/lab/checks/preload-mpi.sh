# shellcheck shell=bash
# Four ranks of Open MPI, and the NICs on which the kernel lists their queue pairs.
. tests/lab/preload.sh

ucx=(--mca pml ucx -x 'UCX_TLS=rc,self')
ofi=(--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include 'verbs;ofi_rxm')

# Prints allreduce's lines, and fails if a sum is wrong.
run_ranks() { # OPTION...
    timeout 300 mpirun --oversubscribe -np 4 --mca mpi_yield_when_idle 1 --mca btl self --mca osc ^ucx "$@" allreduce
}

show_ranks() { # LABEL LINES
    show "$1" "$(awk '{printf "rank %s%s: %s  ", $1, $2 == "-" ? "" : " (node " $2 ")", $3}' <<<"$2")"
}

spreads() { # core|none OPTION...
    local binding=$1 ranks node devices
    shift
    set -- --map-by core --bind-to "$binding" "$@"
    ranks=$(run_ranks "$@")
    show_ranks stock "$ranks"
    ranks=$(run_ranks -x LD_PRELOAD="$shim" "$@")
    show_ranks steered "$ranks"

    same "$(wc -l <<<"$ranks")" 4
    same "$(cut -d ' ' -f 3 <<<"$ranks" | tr , '\n' | sort -u | xargs)" "rxe1 rxe2 rxe3"
    [[ $binding == core ]] || return 0
    # Socket 0 has one live NIC, so the second rail of a UCX rank there is on socket 1.
    while read -r _ node devices; do
        same "$node" "$(<"/sys/class/infiniband/${devices%%,*}/device/numa_node")"
    done <<<"$ranks"
}

named_device() {
    local ranks
    ranks=$(run_ranks --map-by core --bind-to core "${ucx[@]}" -x LD_PRELOAD="$shim" -x UCX_NET_DEVICES=rxe1:1)
    show_ranks steered "$ranks"
    same "$(cut -d ' ' -f 3 <<<"$ranks" | xargs)" "rxe1 rxe1 rxe1 rxe1"
}

check "UCX, bound to cores" spreads core "${ucx[@]}"
check "UCX, unbound" spreads none "${ucx[@]}"
check "OFI, bound to cores" spreads core "${ofi[@]}"
check "OFI, unbound" spreads none "${ofi[@]}"
check "UCX with UCX_NET_DEVICES=rxe1:1" named_device
