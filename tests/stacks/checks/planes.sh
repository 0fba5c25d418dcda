# shellcheck shell=bash
# Planes that a job cannot cross without help.

# Neither node can see these planes, so nicsel has to be told of them, or to leave the order alone.
in_one_subnet() { # STACK WAY SETTING
    network one-subnet
    job_uses '+([1-3]) +([1-3]) | +([1-3]) +([1-3])' "$1" "$2" node0:2,node1:2 "$3"
}
planes='NICSEL_PLANES=rxe1;rxe2,rxe3'
check_with openmpi5 "two planes in one subnet: openmpi5-ucx, prune" \
    in_one_subnet openmpi5-ucx preload NICSEL_PRELOAD=prune
check_with mpich "two planes in one subnet: mpich-ofi, prune" in_one_subnet mpich-ofi preload NICSEL_PRELOAD=prune
check_with openmpi5 "two planes in one subnet: openmpi5-ucx, NICSEL_PLANES" in_one_subnet openmpi5-ucx run "$planes"
check_with mpich "two planes in one subnet: mpich-ofi, NICSEL_PLANES" in_one_subnet mpich-ofi preload "$planes"

# tests/lab/two-nodes/peers.sh crosses this network with nicsel's pairs.
stock_fails() {
    network planes -d node1:1
    launch openmpi5-ucx stock node0:2,node1:2
    same "$(</tmp/ranks)" ""
    grep -E 'UCX +ERROR' /tmp/job
}
check_with openmpi5 "two planes, and a rail down on one node: stock Open MPI fails" stock_fails
