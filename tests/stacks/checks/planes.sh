# shellcheck shell=bash disable=SC2154 # $any is from jobs.sh.
# Planes that a job cannot cross without help.

# Neither node can tell these planes by their addresses. The rails do not hear each other, so no rank is moved.
in_one_subnet() { # bound|unbound STACK WAY [SETTING]
    network one-subnet
    binding=$1 job_uses "$any" "$2" "$3" node0:2,node1:2 "${@:4}"
}
check_with openmpi5 "two planes in one subnet: openmpi5-ucx, unbound" in_one_subnet unbound openmpi5-ucx run
check_with openmpi5 "two planes in one subnet: openmpi5-ofi" in_one_subnet bound openmpi5-ofi preload
check_with mpich "two planes in one subnet: mpich-ofi, which needs NICSEL_PLANES" \
    in_one_subnet bound mpich-ofi preload 'NICSEL_PLANES=rxe1;rxe2,rxe3'

on_planes() { # PATTERN STACK WAY [LAB-NET-OPTION...]
    network planes "${@:4}"
    job_uses "$1" "$2" "$3" node0:2,node1:2
}
check_with openmpi5 "two planes, and one node has lost the first: the ranks meet in the second" \
    on_planes '[23] [23] | [23] [23]' openmpi5-ucx run -d node1:1
