# shellcheck shell=bash
# The manual's launcher lines, word for word. ./app is the checked allreduce, over UCX.

in_a_users_directory() { # FUNCTION
    local examples=$PWD/examples
    cd "$(mktemp -d)" || return
    cp "$examples/ompi_ofi_select.c" .
    ln -s "$CLIENTS/allreduce" app
    export OMPI_MCA_pml=ucx UCX_TLS=rc,self OMPI_MCA_rmaps_base_mapping_policy=core OMPI_MCA_hwloc_base_binding_policy=core
    "$1" >output
    cat output
}

with_the_preload() {
    mpirun -x LD_PRELOAD=libnicsel-preload.so ./app
}
with_run() {
    mpirun nicsel run -- ./app
}
# shellcheck disable=SC2046
with_the_example() {
    export PKG_CONFIG_PATH=$STAGE/lib/pkgconfig OMPI_MCA_mtl_ofi_provider_include='verbs;ofi_rxm'
    cc -Wall -Wextra -Werror -shared -fPIC -o select.so ompi_ofi_select.c $(pkg-config --cflags --libs nicsel libfabric)
    mpirun -x LD_PRELOAD="$PWD/select.so" --bind-to core --mca pml cm --mca mtl ofi ./app
}
# UCX's second rail on socket 0 has to be a far one.
uses_near_nics() { # FUNCTION DEVICES-OF-EACH-RANK
    in_a_users_directory "$1"
    same "$(cut -d ' ' -f 2 output | xargs)" "0 0 1 1"
    same "$(cut -d ' ' -f 3 output | xargs)" "$2"
}
striped='rxe1,rxe2 rxe1,rxe3 rxe2,rxe3 rxe2,rxe3'
check "the preload library under mpirun" uses_near_nics with_the_preload "$striped"
check "nicsel run under mpirun" uses_near_nics with_run "$striped"
check "the migration guide's lines for Open MPI" uses_near_nics with_the_example "rxe1 rxe1 rxe2 rxe3"

check_the_cluster() {
    mpirun nicsel capture --out nodes
    nicsel check nodes
}
check "the lines that check a cluster" in_a_users_directory check_the_cluster
