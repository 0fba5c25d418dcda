# shellcheck shell=bash
# examples/failover.c moves checked blocks from node0 to node1 while links fail. See clients/rc_stream.c.

# Starts the transfer on the flat network, and waits for its first block.
start_stream() { # [VARIABLE=VALUE...]
    lab-net flat
    rm -f /tmp/stop
    on node1 "$@" rc_stream /tmp/stop >/tmp/receiver &
    receiver=$!
    env "$@" rc_stream /tmp/stop 198.19.0.11 >/tmp/sender &
    sender=$!
    trap 'touch /tmp/stop; cat /tmp/sender' EXIT
    await 'rxe1=rxe1 1=1'
}

# Waits until the latest block has gone this way.
await() { # PATTERN
    local until=$((SECONDS + 120))
    # shellcheck disable=SC2053 # It is a pattern.
    until [[ $(sed -n 's/^using //p' /tmp/sender | tail -n 1) == $1 ]]; do
        ((SECONDS < until)) || { echo "no block went by $1"; exit 1; }
        sleep 0.2
    done
}

finish_stream() {
    touch /tmp/stop
    wait "$sender"
    wait "$receiver"
    same "$(grep '^moved' /tmp/receiver)" "$(grep '^moved' /tmp/sender)"
    echo "> $(paste -sd , /tmp/sender | sed 's/,/, /g')"
}

# The switch drops a link's packets, or carries them again. The port stays ACTIVE throughout.
silence() { lab-rsh switch ip link set "port$1" nomaster; }
repair() { lab-rsh switch ip link set "port$1" master switch0; }

silent_links() {
    start_stream
    silence 11
    await 'rxe2=rxe2 *'
    silence 02
    await 'rxe3=rxe3 *'
    repair 11
    await 'rxe1=rxe1 *'
    finish_stream
}
check "a link carries nothing, then a second, and the first is taken again once it is repaired" silent_links

flapping_link() {
    local moves
    start_stream
    # shellcheck disable=SC2016 # For that node's shell.
    lab-rsh node1 'for _ in {1..10}; do
        ip link set nic1 down; /run/busybox sleep 0.7; ip link set nic1 up; /run/busybox sleep 0.7
    done'
    finish_stream
    moves=$(($(awk '$1 == "using" {print $2}' /tmp/sender | uniq | wc -l) - 1))
    ((moves >= 1 && moves <= 3))
}
check "a link flaps ten times, and the transfer moves at most three times" flapping_link

moved_address() {
    start_stream NICSEL_INCLUDE=rxe1
    lab-rsh node1 'ip address del 198.18.0.21/24 dev nic1; sleep 3
        ip address add fd00::21/64 dev nic1; sleep 1; ip address add 198.18.0.21/24 dev nic1'
    await 'rxe1=rxe1 1=[2-9]'
    finish_stream
}
check "the only port's address is removed, and comes back at another GID index" moved_address
