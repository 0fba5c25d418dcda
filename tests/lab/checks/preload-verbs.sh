# shellcheck shell=bash
# Programs that take the first device, which is down, fail stock and work steered.
. tests/lab/preload.sh

fails_stock_works_steered() { # COMPLAINT RESULT COMMAND...
    local complaint=$1 result=$2 output
    shift 2
    output=$(exits 1 pair 18515 "$@" 2>&1) || { echo "$output"; false; }
    contains "$output" "$complaint"
    show stock "$(grep -m 1 -F "$complaint" <<<"$output")"
    output=$(pair 18515 env LD_PRELOAD="$shim" "$@" 2>&1) || { echo "$output"; false; }
    output=$(grep -m 1 -E "$result" <<<"$output")
    show steered "$(xargs <<<"$output")"
}

tensorpipe() {
    local output
    output=$(exits 3 tp_ping 3 2>&1)
    show stock "$(xargs <<<"$output")"
    output=$(steered tp_ping 2>&1)
    contains "$output" "received: hello"
    show steered "$(xargs <<<"$output")"
}

nothing_usable() {
    local output
    trap 'set_links up 1 2 3' EXIT
    set_links down 1 2 3
    output=$(exits 3 tp_ping 1 2>&1)
    show stock "$(xargs <<<"$output")"
    output=$(exits 2 steered tp_ping 2>&1)
    same "$output" "viable: 0"
    show steered "$output"
}

loaded() { # HOW LIBRARY EXPECTED
    local stock output
    stock=$(verbs_loaded "$1" "$2")
    output=$(steered NICSEL_LOCAL_RANK=1 NICSEL_LOCAL_SIZE=2 taskset -c 2 verbs_loaded "$1" "$2")
    same "$stock" "rxe0 rxe1 rxe2 rxe3"
    same "$output" "$3"
    show stock "$stock"
    show steered "$output"
}

named_on_the_command_line() {
    contains "$(steered NICSEL_LOCAL_RANK=0 ibv_devinfo -d rxe3)" PORT_ACTIVE
}

import_finds_a_hidden_device() {
    local stock
    stock=$(verbs_import)
    [[ $stock != "No such device" ]]
    same "$(steered verbs_import)" "$stock"
}

# libgomp pins each rank's main thread to CPU 0 before the rank asks for a list.
under_openmp() {
    local rank firsts=()
    for rank in 0 1 2; do
        firsts+=("$(steered OMP_PROC_BIND=true NICSEL_LOCAL_RANK=$rank NICSEL_LOCAL_SIZE=3 openmp)")
    done
    same "${firsts[*]}" "rxe1, 4 places rxe2, 4 places rxe3, 4 places"
    same "$(steered OMP_PROC_BIND=true NICSEL_LOCAL_RANK=2 NICSEL_LOCAL_SIZE=3 taskset -c 0,1 openmp)" "rxe1, 2 places"
}

probing() {
    same "$(steered NICSEL_PROBE=1 NICSEL_LOCAL_RANK=2 verbs_loaded dlsym libibverbs.so.1)" "rxe3 rxe1 rxe2"
}

no_leak() {
    local output devices references bytes
    output=$(steered NICSEL_LOCAL_RANK=0 timeout 900 verbs_churn 10000)
    show steered "$output"
    read -r devices _ references _ bytes _ <<<"$output"
    same "$devices $references" "3 0"
    # The smallest allocation, lost once a call, would be 320,000.
    ((bytes < 20000))
}

check "ibv_rc_pingpong" fails_stock_works_steered "Couldn't" "iters in" ibv_rc_pingpong -g 0 -n 20
check "ib_write_bw" fails_stock_works_steered "state is Down" "^ 4096 +50 " ib_write_bw -F -n 50 -s 4096
check "TensorPipe" tensorpipe
check "TensorPipe with every port down" nothing_usable
check "dlvsym, as in NCCL, gets every live device" loaded dlvsym libibverbs.so "rxe1 rxe2 rxe3"
check "an RTLD_LOCAL plugin gets every live device, its rank's first" \
    loaded plugin_list "$CLIENTS/verbs_plugin.so" "rxe2 rxe3 rxe1"
check "a device named on the command line stays" named_on_the_command_line
check "ibv_import_device finds a hidden device" import_finds_a_hidden_device
check "unbound ranks are spread under OMP_PROC_BIND" under_openmp
check "NICSEL_PROBE opens devices from inside the hook" probing
check "10,000 lists from 8 threads leak nothing" no_leak
