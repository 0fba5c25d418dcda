# shellcheck shell=bash
# Real NCCL's InfiniBand set-up. It matches all GPUs to all NICs, so every rank needs the same list.
# shellcheck disable=SC2154 # $shim is from jobs.sh.

every_rank_gets() { # DEVICES COMMAND...
    local rank
    network flat
    for rank in 0 1 2 3; do
        LOCAL_RANK=$rank LOCAL_WORLD_SIZE=4 taskset -c $rank "${@:2}" nccl_devices >/tmp/nccl.$rank &
    done
    wait
    same "$(cat /tmp/nccl.[0-3] | paste -sd ,)" "$1,$1,$1,$1"
}
check_with nccl "stock NCCL has the live ports" every_rank_gets "rxe1 rxe2 rxe3" env
check_with nccl "so has every rank under the preload library" every_rank_gets "rxe1 rxe2 rxe3" env LD_PRELOAD="$shim"
check_with nccl "and under run" every_rank_gets "rxe1 rxe2 rxe3" nicsel run --
check_with nccl "the preload library excludes a port for every rank" \
    every_rank_gets "rxe1 rxe3" env LD_PRELOAD="$shim" NICSEL_EXCLUDE=rxe2
check_with nccl "so do the variables alone" every_rank_gets "rxe1 rxe3" nicsel run --no-preload --exclude rxe2 --

keeps_its_files_device() {
    echo NCCL_IB_HCA==rxe2 >/tmp/nccl.conf
    every_rank_gets rxe2 env NCCL_CONF_FILE=/tmp/nccl.conf nicsel run --exclude rxe2 --
}
check_with nccl "a device that only nccl.conf names is used" keeps_its_files_device

policy_agrees() { # NCCL_IB_HCA DEVICES
    network flat
    export NCCL_IB_HCA=$1
    same "$(nccl_devices)" "$2"
    same "$(nicsel select --policy nccl --rails all --json | jq -r '[.nics[].device] | join(" ")')" "$2"
}
while read -r setting devices; do
    check_with nccl "--policy nccl has NCCL's devices with NCCL_IB_HCA=$setting" policy_agrees "$setting" "$devices"
done <<'END'
rxe rxe1 rxe2 rxe3
=rxe
rxe3,rxe1 rxe1 rxe3
^rxe2 rxe1 rxe3
^=rxe,rxe3 rxe1 rxe2
rxe0,rxe2:1 rxe2
rxe1:2,rxe3 rxe3
END
