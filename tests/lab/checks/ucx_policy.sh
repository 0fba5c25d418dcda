# shellcheck shell=bash
# The ucx policy against the real UCX.

# `ucx_info -d` shows what the transports accept. UCX_NET_DEVICES acts a layer above, which -p shows.
ucx_info_ports() { # OPTION...
    { ucx_info "$@" 2>&1 || true; } | sed -En 's/^#.*(Device: |_verbs\/)(rxe[0-9]+:[0-9]+).*/\2/p' | sort -u | xargs
}

ucx_agrees() { # SETTING PORTS OPTION...
    local setting=$1 expected=$2 real
    shift 2
    unset UCX_IB_GID_INDEX
    export "${setting?}"
    real=$(ucx_info_ports "$@")
    echo "> ucx_info $*: ${real:-no port}"
    same "$real" "$expected"
    same "$(nicsel select --policy ucx | cut -d ' ' -f 1 | sort | xargs)" "$real"
}

ucx_chooses_the_same_gids() {
    local real
    unset UCX_IB_GID_INDEX
    real=$(UCX_LOG_LEVEL=debug ucx_info -d -t rc_verbs 2>&1 |
        sed -En 's/.* (rxe[0-9]+:1) using gid_index ([0-9]+).*/\1 \2/p' | sort -u | paste -sd ,)
    echo "> $real"
    same "$real" "rxe1:1 1,rxe2:1 1,rxe3:1 1"
    same "$(nicsel select --policy ucx | cut -d ' ' -f 1,3 | sort | paste -sd ,)" "$real"
}

extra_gids add
while read -r setting option ports; do
    read -ra options <<<"${option//,/ }"
    check "$setting" ucx_agrees "$setting" "$ports" "${options[@]}" </dev/null
done <<'END'
UCX_IB_GID_INDEX=auto           -d      rxe1:1 rxe2:1 rxe3:1
UCX_IB_GID_INDEX=2              -d      rxe2:1 rxe3:1
UCX_IB_GID_INDEX=3              -d      rxe1:1 rxe3:1
UCX_IB_GID_INDEX=4              -d      rxe3:1
UCX_IB_GID_INDEX=5              -d
UCX_IB_SUBNET_PREFIX=fec0:0:0:1 -d      rxe1:1 rxe2:1 rxe3:1
UCX_IB_SUBNET_PREFIX=fe80:0     -d
UCX_IB_PKEY=0x12                -d      rxe1:1 rxe2:1 rxe3:1
UCX_NET_DEVICES=rxe2:1          -p,-ut  rxe2:1
UCX_NET_DEVICES=rxe3:1,rxe1:1   -p,-ut  rxe1:1 rxe3:1
UCX_NET_DEVICES=rxe0:1,rxe1:1   -p,-ut  rxe1:1
UCX_NET_DEVICES=nic1            -p,-ut
END
check "UCX and the policy choose the same GIDs" ucx_chooses_the_same_gids
extra_gids del
