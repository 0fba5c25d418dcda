# shellcheck shell=bash
# What each of four shaped NICs carries. The busiest NIC limits a job, so these shares stand for its bandwidth.

# Each pattern's bytes lie evenly on so many NICs: the busiest has at most a tenth more than an even part.
carries() { # 'PATTERN...' 'NICS...' STACK WAY HOSTS
    network flat -a -b 4mbit
    carry "$1" "${@:3}"
    cut -d ' ' -f 1,3- /tmp/traffic | sed 's/^/> KiB of /'
    same "$(awk '{
        total = busiest = 0
        for (i = 3; i <= NF; i++) { total += $i; if ($i > busiest) busiest = $i }
        print int(1.1 * total / busiest)
    }' /tmp/traffic | xargs)" "$2"
}

check_with openmpi5 "four bound UCX ranks use all four NICs, and one of them alone uses two" \
    carries 'streams one bcast' '4 2 2' openmpi5-ucx run node0:4,node1:4
check_with mpich "a lone UCX rank uses all four" carries one 4 mpich-ucx run node0:1,node1:1

unbound() { binding=unbound carries streams "$@" node0:2,node1:2; }
check_with openmpi5 "two unbound UCX ranks use two NICs stock" unbound 2 openmpi5-ucx stock
check_with openmpi5 "and four under the preload library" unbound 4 openmpi5-ucx preload
