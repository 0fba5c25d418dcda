# shellcheck shell=bash disable=SC2154 # $upstreams is the runner's.
# TensorPipe's own tests of its ibv transport, in the lab, where the first device is down.

passes() { # [VARIABLE=VALUE...] COMMAND...
    output=$(timeout 300 env "$@" 2>&1) || { echo "$output"; exit 1; }
    grep -F '[  PASSED  ]' <<<"$output" | sed 's/^/> /'
}
one_test=--gtest_filter='*Connection_InitializationError*:*Connection_Initialization/*'

check_with upstreams/tensorpipe "TensorPipe on nicsel passes its tests" passes "$upstreams/tensorpipe/nicsel/ibv_tests"
check_with upstreams/tensorpipe "stock hangs in one of them" exits 124 timeout 15 "$upstreams/tensorpipe/stock/ibv_tests" "$one_test"

warns_of_a_typo() {
    passes NICSEL_SPREAD=sockets TP_VERBOSE_LOGGING=1 "$upstreams/tensorpipe/nicsel/ibv_tests" "$one_test"
    contains "$output" 'NICSEL_SPREAD: "sockets"'
}
check_with upstreams/tensorpipe "TensorPipe on nicsel: a misspelt variable costs a warning" warns_of_a_typo

runs_without_nicsel() {
    set_links up 0
    trap 'set_links down 0' EXIT
    passes LD_LIBRARY_PATH= TP_VERBOSE_LOGGING=7 "$upstreams/tensorpipe/nicsel/ibv_tests" "$one_test"
    [[ $output != *nicsel:* ]]
    passes "$upstreams/tensorpipe/stock/ibv_tests" "$one_test"
}
check_with upstreams/tensorpipe "with the first device up stock passes, as does the graft where nicsel is absent" runs_without_nicsel
