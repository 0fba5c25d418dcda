# shellcheck shell=bash
# Checking nodes before a launch, and choosing again after a failure.

gathers_captures() {
    mpirun --oversubscribe -np 4 nicsel capture --out /tmp/before
    same "$(ls -A /tmp/before)" rdma-vm.json
    contains "$(nicsel check /tmp/before)" "3 RoCE rails at 1 Gb/s in 192.0.2.0/24"
    nicsel check /tmp/before /tmp/before
}
check "captures gathered by mpirun pass" gathers_captures

names_the_dead_rail() {
    nicsel capture --out /tmp/after
    exits 1 nicsel check /tmp/before /tmp/after >/tmp/report
    contains "$(</tmp/report)" "/tmp/after/rdma-vm.json: it has 2 rails, not 3. rxe2:1: the port is DOWN"
    contains "$(</tmp/report)" "  NICSEL_EXCLUDE=rxe2:1"
    NICSEL_EXCLUDE=rxe2:1 nicsel check /tmp/before /tmp/after
}
set_links down 2
check "with a link down, a new capture fails against the old and names it" names_the_dead_rail
set_links up 2

finishes_elsewhere() {
    rc_failover | tee /tmp/failover
    same "$(tail -n 2 /tmp/failover | xargs)" "began on rxe2, finished on rxe3 then on rxe1"
}
check "a transfer survives its link, and a context keeps no device from being removed" finishes_elsewhere
[[ -e /sys/class/infiniband/rxe3 ]] || rdma link add rxe3 type rxe netdev nic3
set_links up 2 3

check "200 flaps under selecting threads: no crash, no leak, no other rank moved" flap 200
set_links up 2
