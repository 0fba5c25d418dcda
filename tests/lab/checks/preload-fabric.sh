# shellcheck shell=bash
# libfabric under the preload library, and its agreement with libibverbs.
. tests/lab/preload.sh

rank=(NICSEL_LOCAL_RANK=2 NICSEL_LOCAL_SIZE=3)

domains() { # COMMAND...
    "$@" -p verbs | sed -n 's/^ *domain: \(rxe[0-9]*\).*/\1/p' | awk '!seen[$0]++' | xargs
}

lists() { # MAJOR [VARIABLE=VALUE...]
    local major=$1 stock pinned filtered
    shift
    contains "$(env "$@" fi_info --version)" "libfabric: $major."
    stock=$(domains env "$@" fi_info)
    pinned=$(domains steered "$@" "${rank[@]}" fi_info)
    filtered=$(domains steered "$@" "${rank[@]}" NICSEL_PRELOAD=filter fi_info)
    same "$stock / $pinned / $filtered" "rxe1 rxe2 rxe3 / rxe3 / rxe3 rxe1 rxe2"
    show stock "$stock"
    show steered "$pinned"
}

pingpong() {
    local output
    output=$(pair 47592 env LD_PRELOAD="$shim" "${rank[@]}" NICSEL_LOG=1 \
        fi_pingpong -p 'verbs;ofi_rxm' -e rdm -I 10 -S 64 2>&1) || { echo "$output"; false; }
    contains "$output" "fi_getinfo (verbs;ofi_rxm) gives rxe3: pin"
    output=$(grep -m 1 -E '^64 +10 +=10' <<<"$output")
    show steered "$(xargs <<<"$output")"
}

one_share_wherever_the_process_moves() {
    # shellcheck disable=SC2016
    local move='taskset -cp 0 $PPID >/dev/null' bound=(NICSEL_LOCAL_RANK=1 NICSEL_LOCAL_SIZE=2 taskset -c 2)
    same "$(steered "${bound[@]}" both_lists verbs "$move" fabric verbs)" \
        "[ rxe2 rxe3 rxe1 ][ ][ rxe2 rxe3 ][ rxe2 rxe3 rxe1 ]"
    same "$(steered "${bound[@]}" both_lists fabric "$move" verbs)" "[ rxe2 rxe3 ][ ][ rxe2 rxe3 rxe1 ]"
    same "$(steered "${bound[@]}" both_lists "$move" verbs)" "[ ][ rxe1 rxe2 rxe3 ]"
}

a_named_domain_still_opens() {
    same "$(steered "${rank[@]}" DOMAIN=rxe1 both_lists verbs named fabric rdmacm)" \
        "[ rxe3 rxe1 rxe2 ][ rxe1 ][ rxe3 ][ rxe1 rxe2 rxe3 ]"
}

a_dead_port_is_replaced() {
    # The shim trusts a reading for 100 ms.
    local kill='ip link set nic3 down; until grep -q DOWN /sys/class/infiniband/rxe3/ports/1/state; do :; done; sleep 0.2'
    trap 'set_links up 3' EXIT
    [[ $(steered "${rank[@]}" NICSEL_PRELOAD=pin both_lists verbs "$kill" verbs) == "[ rxe3 ][ ][ rxe"[12]" ]" ]]
}

check "fi_info on libfabric 1.x" lists 1
check_with libfabric2 "fi_info on libfabric 2.x" lists 2 LD_LIBRARY_PATH="$LIBFABRIC2_PREFIX/lib"
check "fi_pingpong" pingpong
check "both libraries give one share, wherever the process moves" one_share_wherever_the_process_moves
check "a domain that hints name still opens, and librdmacm sees every live device" a_named_domain_still_opens
check "a port that dies is replaced in the next list" a_dead_port_is_replaced
