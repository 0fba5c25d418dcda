# shellcheck shell=bash
# The variables of `nicsel env` and `nicsel run` steer the real UCX and libfabric.

steers_ucx() {
    eval "$(nicsel env --cpus 2 --local-rank 1)"
    same "$(ucx_info -p -u t | grep -o 'rxe[0-9]:1' | sort -u | xargs)" "rxe2:1 rxe3:1"
}
check "UCX 1.13 uses the ports in nicsel env" steers_ucx

steers_libfabric() {
    eval "$(nicsel env --cpus 2)"
    same "$(fi_info -p verbs -t FI_EP_MSG | sed -n 's/.*domain: \(rxe[0-9]\).*/\1/p' | sort -u | xargs)" rxe2
}
check "libfabric uses the device in nicsel env" steers_libfabric
