# shellcheck shell=bash
# nicsel ping, started by Hydra. All runs use one directory, so each has the earlier ones' files beside it.
# shellcheck disable=SC2154 # $tools is the harness's.

# Leaves node0's report in /tmp/ping, and fails unless both nodes print the same and end with STATUS.
ping_both() { # STATUS [FLAG...]
    local status=0
    rm -f /tmp/ping.[01]
    "$tools/mpich/bin/mpiexec" -launcher rsh -launcher-exec /run/lab/bin/lab-rsh -iface mgmt -hosts node0,node1 \
        -outfile-pattern /tmp/ping.%r -ppn 1 -n 2 \
        nicsel ping --dir "$OUT/meet" --nodes 2 "${@:2}" </dev/null || status=$?
    tee /tmp/ping </tmp/ping.0
    cmp /tmp/ping.{0,1}
    same "status $status" "status $1"
}

# The planes, the setting, and each finding's cause, nodes and ports.
summary() { # [REPORT]
    jq -r '[(.planes | map(join(" ")) | join(" / ")), .setting.value // "no setting",
        (.findings[] | [.cause] + .nodes + .ports | join(" "))] | join(" | ")' "${1:-/tmp/ping}"
}

finds() { # STATUS SUMMARY LAB-NET-ARGUMENT...
    lab-net "${@:3}"
    ping_both "$1" --json
    same "$(summary)" "$2"
}

one='rxe1:1 rxe2:1 rxe3:1 | one'
two='rxe1:1 / rxe2:1 rxe3:1'
setting='rxe1:1;rxe2:1,rxe3:1'
check_with mpich "a flat network" finds 0 "$one" flat
check_with mpich "routed planes are one" finds 0 "$one" routed
check_with mpich "two cables swapped on one node" \
    finds 1 "$two | no setting | swapped_cables node1 rxe1:1 rxe2:1" swapped
check_with mpich "a path that drops full-size packets, and a link that is up and carries nothing" \
    finds 1 "$one | no_path node0 rxe2:1 | drops_full_size node1 rxe3:1" flat -m node1:3 -x node0:2
check_with mpich "a plane's only rail is down on one node" \
    finds 1 "rxe2:1 rxe3:1 | rxe2:1,rxe3:1 | missing_rail node1 rxe1:1" planes -d node1:1

hidden_planes() {
    lab-net one-subnet
    ping_both 1
    diff - /tmp/ping <<'END'
FAIL: 2 of 2 nodes will break a job: node[0-1]
Tried 9 paths both ways, and found 2 planes.

Will break the job:
  node[0-1]: rxe1:1 and rxe2:1 are in different planes, which nicsel cannot see
    from one node, so ranks that are spread would not meet; set the planes

          0 1 2
 0 rxe1:1 # . .
 1 rxe2:1 . # #
 2 rxe3:1 . # #
# works   . no path

To steer by these planes, set this on every node, or give it to --planes:
  NICSEL_PLANES='rxe1:1;rxe2:1,rxe3:1'
END
    ping_both 0 --planes "$setting"
}
check_with mpich "two planes in one subnet, and nothing once the setting is given" hidden_planes

absent() {
    lab-net flat
    ping_both 1 --json --nodes 3 --hosts 'node[0-2]' --timeout 20
    same "$(summary)" "$one | missing_host node2"
}
check_with mpich "a node that is absent is named, and the others are judged" absent

# Further nodes are processes with a host name of their own, on the NICs of these two.
ping_as() { # NODE NAME FLAG...
    # shellcheck disable=SC2016 # The inner shell expands them.
    on "$1" unshare --uts sh -c 'hostname "$0" && exec nicsel ping "$@"' "$2" --json "${@:3}" \
        >"/tmp/ping.$2" || :
}

dies_midway() {
    lab-net flat -m node1:3
    local flags=(--dir "$OUT/midway" --nodes 3 --timeout 20 --hosts 'node[0-2]') run=$OUT/midway/nicsel-ping-1 victim
    ping_as node0 node0 "${flags[@]}" &
    # shellcheck disable=SC2016 # The inner shell expands it.
    unshare --uts sh -c 'hostname node2 && exec nicsel ping "$@"' - "${flags[@]}" &
    victim=$!
    for _ in {1..300}; do [[ -e $run/0.json && -e $run/2.json ]] || sleep 0.1; done
    kill -KILL $victim
    ping_as node1 node1 "${flags[@]}"
    wait
    cmp /tmp/ping.node{0,1}
    same "$(summary /tmp/ping.node0)" "$one | drops_full_size node1 rxe3:1 | stopped node2"
}
check "so is one that dies midway" dies_midway
