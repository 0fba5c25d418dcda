# shellcheck shell=bash
# The worked replacements in examples/, on real devices. rxe0 is down; rxe1 is beside CPUs 0-1, and
# rxe2 and rxe3 are beside CPUs 2-3.

# Prints "NODE DEVICE" for each of four core-bound ranks, once its allreduce was right.
allreduce_over_ofi() { # MPIRUN_OPTION...
    local output
    output=$(mpirun --oversubscribe -np 4 --map-by core --bind-to core --mca pml cm --mca mtl ofi \
        --mca mtl_ofi_provider_include 'verbs;ofi_rxm' --mca mpi_yield_when_idle 1 "$@" allreduce) || return
    cut -d' ' -f2- <<<"$output" | paste -sd ,
}

far_ranks() { # PLACES
    tr , '\n' <<<"$1" | awk '($1 == 0) != ($2 == "rxe1") { far++ } END { print far + 0 " of " NR }'
}

open_mpi_stays_near() {
    local stock example mirror preload=LD_PRELOAD=$CLIENTS/libompi_ofi_select.so
    (($(wc -l <examples/ompi_ofi_select.c) <= 40))
    stock=$(allreduce_over_ofi)
    example=$(allreduce_over_ofi -x "$preload")
    mirror=$(allreduce_over_ofi -x "$preload" -x NICSEL_POLICY=ompi-ofi)
    printf '> %s\n' "stock:    $stock" "example:  $example" "ompi-ofi: $mirror"
    same "$(far_ranks "$stock")" "2 of 4"
    same "$(far_ranks "$example")" "0 of 4"
    same "$example" "0 rxe1,0 rxe1,1 rxe2,1 rxe3"
    # The example has no peers to count a package rank from, so Open MPI's rule takes the job-wide rank.
    same "$mirror" "0 rxe1,0 rxe2,1 rxe3,1 rxe1"
}

openib_scan_gives() { # PORTS COMMAND...
    local expected=$1 ports
    shift
    ports=$("$@" openib_scan)
    same "$(sort <<<"$ports" | xargs)" "$expected"
}

openib_scans() {
    openib_scan_gives "rxe1:1 rxe2:1 rxe3:1" env
    openib_scan_gives "rxe1:1" taskset -c 0
    openib_scan_gives "rxe2:1 rxe3:1" taskset -c 3
    openib_scan_gives "rxe1:1 rxe3:1" env OMPI_MCA_btl_openib_if_exclude=rxe2:1
    openib_scan_gives "rxe1:1 rxe2:1 rxe3:1" env OMPI_MCA_btl_openib_ipaddr_include=192.0.2.0/24
    openib_scan_gives "" env OMPI_MCA_btl_openib_ipaddr_exclude=192.0.2.0/24
    openib_scan_gives "" env OMPI_MCA_btl_openib_pkey=0x12
    contains "$(openib_scan 2>&1)" "not using rxe0:1: the port is DOWN"
}

tensorpipe_skips_the_dead_device() {
    same "$(tensorpipe_open)" "rxe1:1 gid 0 active"
}

tensorpipe_is_not_viable() {
    local output
    output=$(tensorpipe_open)
    contains "$output" "not viable: no usable NIC"
}

check "Open MPI with the example keeps every rank near its NIC" open_mpi_stays_near
check "the openib example opens the nearest allowed ports" openib_scans
check "the TensorPipe example skips the dead first device" tensorpipe_skips_the_dead_device
set_links down 1 2 3
check "the TensorPipe example survives having no port" tensorpipe_is_not_viable
set_links up 1 2 3
