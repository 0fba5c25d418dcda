# shellcheck shell=bash
# For lab checks that take this node's links down and up.

wait_for_state() { # DEVICE STATE
    local tries
    for ((tries = 0; tries < 200; tries++)); do
        [[ $(<"/sys/class/infiniband/$1/ports/1/state") == *": $2" ]] && return
        sleep 0.05
    done
    echo "$1 did not become $2"
    return 1
}

set_links() { # up|down NUMBER...
    local direction=$1 number
    shift
    for number; do ip link set "nic$number" "$direction"; done
    for number; do wait_for_state "rxe$number" "$([[ $direction == up ]] && echo ACTIVE || echo DOWN)"; done
}
