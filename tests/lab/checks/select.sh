# shellcheck shell=bash
# Discovery and selection on real kernel devices, of which the first is down.
. tests/lab/libfabric.sh

moves_data() {
    same "$(rc_ping)" "10 messages from rxe1:1 gid 1 to rxe2:1 gid 1"
}
check "a C program moves data over the port and GID that it is given" moves_data
check "the same program fails on the first device" exits 1 rc_ping first

says_why_not() {
    contains "$(exits 3 rc_ping)" "no usable NIC. rxe0:1, rxe1:1, rxe2:1, rxe3:1: the port is DOWN"
    exits 3 rc_ping
    exits 1 nicsel select
}
set_links down 1 2 3
check "with every port down it says why and exits cleanly" says_why_not
set_links up 1 2 3

replays() { # FLAGS...
    local flags
    nicsel capture >/tmp/lab.json
    for flags; do
        # shellcheck disable=SC2086
        same "$(nicsel explain --json --from /tmp/lab.json $flags)" "$(nicsel explain --json $flags)"
    done
}
check "a capture replays to the same answers" replays '--cpus unbound' '--cpus 3 --local-rank 3 --local-size 4' \
    '--cpus 2 --include 192.0.2.13' '--cpus 0 --exclude nic1 --gid-index 0'
check "a capture replays what probing found" replays '--cpus 0 --rails all --probe'

opened_by() { # COMMAND...
    strace -f -e trace=open,openat -o /tmp/trace "$@" >/dev/null
    grep -o '"/dev/infiniband/uverbs[0-9]*' /tmp/trace | cut -d/ -f4 | sort -u | xargs || true
}
opens_only_what_is_allowed() {
    same "$(opened_by nicsel select)" ""
    same "$(opened_by nicsel select --probe --exclude rxe2)" "uverbs1 uverbs3"
    same "$(nicsel select --probe --json | jq '.nics[0].mtu')" 1024
}
check "no device is opened unasked, and never one without an allowed port" opens_only_what_is_allowed

sees_bad_nodes() {
    # Each runs where /dev/infiniband/uverbs1 is something else.
    local swap='mount --bind /dev/null /dev/infiniband/uverbs1'
    contains "$(unshare -m sh -c "$swap && nicsel explain --probe" | grep ^rxe1)" cannot_open
    swap='mount -t tmpfs none /dev/infiniband && touch /dev/infiniband/uverbs3'
    same "$(unshare -m sh -c "$swap && nicsel select --rails all" 2>/dev/null)" "rxe3:1 gid 1"
}
check "a device that will not open, or has no node, is passed over" sees_bad_nodes

devices_by_rank() { # MPIRUN-OPTION...
    mpirun --oversubscribe -np 4 --tag-output "$@" nicsel select | sort | sed 's/.*<stdout>:\(rxe.\).*/\1/' | xargs
}
spreads_under_mpirun() {
    same "$(devices_by_rank --map-by core --bind-to core)" "rxe1 rxe1 rxe2 rxe3"
    same "$(devices_by_rank --map-by socket --bind-to core)" "rxe1 rxe2 rxe1 rxe3"
    same "$(devices_by_rank --bind-to none)" "rxe1 rxe2 rxe3 rxe1"
}
check "under mpirun, bound ranks keep to their node and unbound ones use all three" spreads_under_mpirun

stays_in_its_cgroup() {
    mkdir -p /tmp/cgroup
    mount -t cgroup2 none /tmp/cgroup
    echo +cpuset >/tmp/cgroup/cgroup.subtree_control
    mkdir -p /tmp/cgroup/task
    echo 2-3 >/tmp/cgroup/task/cpuset.cpus
    echo $BASHPID >/tmp/cgroup/task/cgroup.procs
    same "$(for rank in 0 1 2; do nicsel select --local-rank $rank; done | xargs)" "rxe2:1 gid 1 rxe3:1 gid 1 rxe2:1 gid 1"
}
check "a task that a cgroup confines to one socket is bound there" stays_in_its_cgroup

picks_entries() { # PROVIDER EXPECTED
    same "$(fi_select "$1" | sort | xargs)" "$2"
}
export -f picks_entries same
check_on_each_libfabric "verbs;ofi_rxm entries on each NUMA node exchange data" \
    bash -c "picks_entries 'verbs;ofi_rxm' 'CPU 0: rxe1 CPU 2: rxe2'"
check "tcp entries are placed by their interface" picks_entries 'tcp;ofi_rxm' "CPU 0: nic1 CPU 2: nic2"
