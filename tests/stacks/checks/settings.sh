# shellcheck shell=bash
# Real NCCL's set-up and real UCX do with a wrong setting what `nicsel check` says, and use every rail with its line.
# rxe0 is down. NCCL opens no queue pair here, so its GID is not seen.
# shellcheck disable=SC2154 # $tools is the harness's.

# The RDMA devices that UCX takes, or else what it says as it gives up.
ucx_has() {
    UCX_LOG_LEVEL=error "$tools/openmpi5/bin/ucx_info" -p -u t 2>&1 | tee /dev/stderr |
        sed -En 's|.* rc_verbs/(rxe.).*|\1|p; s|.*ERROR.*([Ii]nvalid value).*|refused|p' | sort -u | xargs
}
nccl_has() { nccl_devices; }

does_as_said() { # ucx|nccl SETTING SAID DEVICES
    local finding
    network flat
    export "${2?}"
    finding=$(nicsel check --json | jq '.findings[] | select(.cause == "job_setting")') || :
    contains "$(jq -r .detail <<<"$finding")" "$3"
    same "$("$1_has")" "$4"

    export "$(jq -r '.mend | "\(.variable)=\(.value)"' <<<"$finding")"
    same "$("$1_has")" "rxe1 rxe2 rxe3"
    same "$(nicsel check --json | jq '.findings[] | select(.cause == "job_setting")')" ""
}

while IFS='|' read -r library setting said devices; do
    check_with "${library/ucx/openmpi5}" "$setting: $said" does_as_said "$library" "$setting" "$said" "$devices" </dev/null
done <<'END'
nccl|NCCL_IB_HCA=rxe0|the port is DOWN|
nccl|NCCL_IB_HCA==rxe|it leaves no port|
nccl|NCCL_IB_HCA=rxe1:2|it leaves no port|
nccl|NCCL_IB_HCA=^rxe2|1 of 3 rails idle (rxe2:1)|rxe1 rxe3
nccl|NCCL_IB_HCA=rxe0,rxe3|2 of 3 rails idle (rxe1:1, rxe2:1)|rxe3
ucx|UCX_NET_DEVICES=rxe0:1|the port is DOWN|
ucx|UCX_NET_DEVICES=nic1|UCX will use TCP|
ucx|UCX_NET_DEVICES=rxe2:1,rxe3:2|2 of 3 rails idle (rxe1:1, rxe3:1)|rxe2
ucx|UCX_IB_GID_INDEX=7|UCX will not use the port|
ucx|UCX_IB_GID_INDEX=three|UCX refuses it|refused
END
