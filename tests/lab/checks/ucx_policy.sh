# shellcheck shell=bash
# The ucx policy against the real UCX, both through the command and through the worked example.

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
    # The example stands in for the transports' own check.
    [[ $1 == -d ]] || real=$(ucx_info_ports -d)
    same "$(ucx_ports "${UCX_IB_GID_INDEX:-auto}" "${UCX_IB_SUBNET_PREFIX:-}" | cut -d ' ' -f 1 | sort | xargs)" "$real"
}

ucx_chooses_the_same_gids() {
    local real
    unset UCX_IB_GID_INDEX
    real=$(UCX_LOG_LEVEL=debug ucx_info -d -t rc_verbs 2>&1 |
        sed -En 's/.* (rxe[0-9]+:1) using gid_index ([0-9]+).*/\1 \2/p' | sort -u | paste -sd ,)
    echo "> $real"
    same "$real" "rxe1:1 1,rxe2:1 1,rxe3:1 1"
    same "$(ucx_ports | sort | paste -sd ,)" "$real"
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
for slot in "1 2" "1 3" "2 2" "3 2" "3 3" "3 4"; do extra_gid add "${slot% *}" "${slot#* }"; done
extra_gid del 1 2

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

for slot in "1 3" "2 2" "3 2" "3 3" "3 4"; do extra_gid del "${slot% *}" "${slot#* }"; done
