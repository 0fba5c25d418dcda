# shellcheck shell=bash
# The lab's networks are what they claim to be. Other checks mean nothing if these fail.

# For each of node0's nic1 to nic3, those of node1 that answer it, as in "1 23 23".
answers() { # SUBNETS ping|arping [OPTION...]
    local subnets=$1 from to row rows=() probes=()
    shift
    for from in 1 2 3; do
        for to in 1 2 3; do
            /run/busybox "$@" -q -w 3 -I nic$from "198.18.${subnets:to:1}.2$to" >/dev/null &
            probes[from * 10 + to]=$!
        done
    done
    for from in 1 2 3; do
        row=''
        for to in 1 2 3; do
            if wait "${probes[from * 10 + to]}"; then row+=$to; fi
        done
        rows+=("${row:--}")
    done
    echo "${rows[*]}"
}

cables() {
    lab-net one-subnet
    same "$(answers 0000 arping -f)" "1 23 23"
    lab-net swapped
    same "$(answers 0122 arping -f)" "2 13 13"
}
check "a NIC hears only those on its own switch" cables

router() {
    lab-net routed
    same "$(answers 0122 arping -f)" "1 23 23"
    same "$(answers 0122 ping -c 1)" "123 123 123"
}
check "the router joins switches that stay apart" router

faults() {
    lab-net flat -d node1:2 -x node0:2 -m node1:3
    same "$(answers 0000 ping -c 1)" "13 - 13"
    same "$(answers 0000 ping -c 1 -s 1100)" "1 - 1"
}
check "a link that is down, one that is cut, and one that drops large packets" faults

passes_results_on() {
    same "$(on node1 printf '%s|' 'a b' "it's")" "a b|it's|"
    same "$(on_both hostname | xargs)" "node0 node1"
    exits 7 lab-rsh node1 "echo shared >$OUT/note; echo oops >&2; exit 7" 2>/tmp/errors
    same "$(cat "$OUT/note" /tmp/errors | xargs)" "shared oops"
}
check "lab-rsh passes on words, output and status, and the nodes share \$OUT" passes_results_on
