# shellcheck shell=bash
# For lab checks that take this node's links down and up, or give them more addresses.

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

wait_for_gid() { # NUMBER SLOT ENDING
    local tries
    for ((tries = 0; tries < 200; tries++)); do
        [[ $(cat "/sys/class/infiniband/rxe$1/ports/1/gids/$2") == *"$3" ]] && return
        sleep 0.05
    done
    echo "slot $2 of rxe$1 does not end in $3"
    return 1
}

# The address 198.51.100.NS takes slot S of rxeN, which must be its first free one.
extra_gid() { # add|del NUMBER SLOT
    ip address "$1" "198.51.100.$2$3/32" dev "nic$2"
    wait_for_gid "$2" "$3" "$([[ $1 == add ]] && printf '64%02x' "$2$3" || echo 0000:0000)"
}

# Besides slots 0 and 1, rxe1 gets slot 3, rxe2 slot 2, and rxe3 slots 2 to 4.
extra_gids() { # add|del
    local slot
    [[ $1 == del ]] || extra_gid add 1 2
    for slot in "1 3" "2 2" "3 2" "3 3" "3 4"; do extra_gid "$1" "${slot% *}" "${slot#* }"; done
    [[ $1 == del ]] || extra_gid del 1 2
}
