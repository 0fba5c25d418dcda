# shellcheck shell=bash
# examples/ompi_ofi_select.c, on real devices. rxe0 is down; rxe1 is beside CPUs 0-1, and
# rxe2 and rxe3 are beside CPUs 2-3.

# Prints "NODE DEVICE" for each of four core-bound ranks, once its allreduce was right.
allreduce_over_ofi() { # MPIRUN_OPTION...
    local output
    output=$(mpirun --oversubscribe -np 4 --map-by core --bind-to core --mca pml cm --mca mtl ofi \
        --mca mtl_ofi_provider_include 'verbs;ofi_rxm' --mca mpi_yield_when_idle 1 "$@" allreduce) || return
    cut -d' ' -f2- <<<"$output" | paste -sd ,
}

open_mpi_stays_near() {
    local example mirror preload=LD_PRELOAD=$CLIENTS/libompi_ofi_select.so
    (($(wc -l <examples/ompi_ofi_select.c) <= 40))
    example=$(allreduce_over_ofi -x "$preload")
    mirror=$(allreduce_over_ofi -x "$preload" -x NICSEL_POLICY=ompi-ofi)
    printf '> %s\n' "example:  $example" "ompi-ofi: $mirror"
    same "$example" "0 rxe1,0 rxe1,1 rxe2,1 rxe3"
    # The example has no peers to count a package rank from, so Open MPI's rule takes the job-wide rank.
    same "$mirror" "0 rxe1,0 rxe2,1 rxe3,1 rxe1"
}

check "Open MPI with the example keeps every rank near its NIC" open_mpi_stays_near
