# shellcheck shell=bash
# Planes that a job cannot cross without help.

any='+([1-3]) +([1-3]) | +([1-3]) +([1-3])'

# Neither node can tell these planes by their addresses. The rails do not hear each other, so no rank is moved.
in_one_subnet() { # bound|unbound STACK WAY [SETTING]
    network one-subnet
    binding=$1 job_uses "$any" "$2" "$3" node0:2,node1:2 "${@:4}"
}
check_with openmpi5 "two planes in one subnet: openmpi5-ucx, unbound" in_one_subnet unbound openmpi5-ucx run
check_with openmpi5 "two planes in one subnet: openmpi5-ofi" in_one_subnet bound openmpi5-ofi preload
check_with mpich "two planes in one subnet: mpich-ofi, which needs NICSEL_PLANES" \
    in_one_subnet bound mpich-ofi preload 'NICSEL_PLANES=rxe1;rxe2,rxe3'

# tests/lab/two-nodes/peers.sh crosses this network with nicsel's pairs.
stock_fails() {
    network planes -d node1:1
    launch openmpi5-ucx stock node0:2,node1:2
    same "$(</tmp/ranks)" ""
    grep -E 'UCX +ERROR' /tmp/job
}
check_with openmpi5 "two planes, and a rail down on one node: stock Open MPI fails" stock_fails
