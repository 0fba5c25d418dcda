# shellcheck shell=bash
# Ranks on two nodes that connect only what nicsel_record_pair gives them. See clients/rc_peers.c.

# Runs a rank on each of CPUS on both nodes; node1's follow node0's. Their lines are left in /tmp/job.
peers_job() { # CPUS RAILS [COMMAND]
    local dir
    dir=$(mktemp -d -p "$OUT")
    on_both NICSEL_RAILS="$2" tests/lab/start-peers "$dir" "$1" "${@:3}" | sort | tee /tmp/job
}

# The digits of each rank's rails, as in "12 13".
rails() {
    sed -n 's/^rails [0-9] //p' /tmp/job | tr -d 'rxe ' | xargs
}

pairs() { # RANK PEER
    sed -n "s/^pairs $1 $2 //p" /tmp/job
}

# Each rank has sent to each other over every pair, and there were that many pairs.
all_met() { # RANKS PAIRS
    same "$(grep -c '^ended' /tmp/job)" $(($1 * ($1 - 1)))
    same "$(awk '$1 == "pairs" {print NF - 3}' /tmp/job | sort -u | xargs)" "$2"
}

flat() {
    lab-net flat
    peers_job '0 1 2 3' 1
    all_met 8 1
    same "$(rails)" "1 1 2 3 1 1 2 3"
}
check "flat: eight ranks, each on a near rail, all reach each other" flat

planes_with_one_rail() {
    lab-net planes
    peers_job '0 1 2 3' 1
    all_met 8 1
    same "$(rails)" "1 1 1 1 1 1 1 1"
}
check "two planes: ranks with one rail all reach each other" planes_with_one_rail

planes_with_two_rails() {
    lab-net planes
    peers_job '0 1 2 3' 2
    all_met 8 2
    [[ $(rails) =~ ^(1[23] ){7}1[23]$ ]]
    same "$(rails | tr ' ' '\n' | sort | uniq -c | xargs)" "4 12 4 13"
}
check "two planes: ranks with two rails have one in each, and both carry data" planes_with_two_rails

routed() {
    lab-net routed
    peers_job '0 1 2 3' 1
    all_met 8 1
    same "$(rails)" "1 1 2 3 1 1 2 3"
    same "$(pairs 0 7), $(pairs 2 7)" "rxe1=rxe3:routed, rxe2=rxe3:direct"
}
check "routed planes: ranks spread as on a flat network, and cross the router" routed

rail_down() {
    lab-net planes -d node1:1
    peers_job '0 2' 2
    all_met 4 "1 2"
    [[ $(pairs 0 2) == rxe[23]=rxe[23]:direct ]]

    exits 3 peers_job 0 1
    contains "$(grep '^none 0 1' /tmp/job)" 198.18.
}
check "two planes, a rail down on one node: two rails meet in the other plane, and one rail is told why not" rail_down

# Ranks 0 and 1 are on node0, and node1 loses rxe1. No rank is told: each finds out by sending.
link_dies() { # NETWORK RAILS
    local rank peer list next moved=0
    lab-net "$1"
    peers_job '0 2' "$2" "ip link set nic1 down"
    for rank in 0 1; do
        for peer in 2 3; do
            list=$(pairs $rank $peer | sed 's/:[a-z]*//g' | xargs -n 1)
            next=$(grep -m 1 -v =rxe1 <<<"$list")
            contains "$(</tmp/job)" "ended $rank $peer $next"
            contains "$(</tmp/job)" "ended $peer $rank ${next#*=}=${next%=*}"
            [[ $list == "$next"* ]] || moved=$((moved + 1))
        done
    done
    echo "> $moved of the 4 connections between the nodes moved"
    ((moved))
}
check "flat: a link dies mid-run, and both ends finish on the next pair" link_dies flat all
check "two planes: so they do in the other plane" link_dies planes 2
