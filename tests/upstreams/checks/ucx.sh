# shellcheck shell=bash disable=SC2154 # $upstreams is the runner's.
# UCX 1.13 in the lab, where rxe0 is down. Both builds share all but the module of the verbs transports.

ucx() { # stock|nicsel [VARIABLE=VALUE...] COMMAND...
    env PATH="$upstreams/ucx/common/bin:$PATH" UCX_MODULE_DIR="$upstreams/ucx/$1" UCX_TLS=rc,self \
        LD_PRELOAD="$CLIENTS/libverbs_watch.so" "${@:2}" 2>&1
}

# Each device that UCP takes, with the index of the GID that its interface reads last, as in "rxe1/1 rxe2/1".
devices_and_gids() { # stock|nicsel [VARIABLE=VALUE...]
    { ucx "$@" ucx_info -d -t rc_verbs; ucx "$@" ucx_info -p -u t | grep '^#'; } | tee /tmp/ucx | awk '
        $1 == "gid" { index_of[$4] = $2 }
        match($0, /rc_verbs\/rxe./) { device = substr($0, RSTART + 9, 4); print device "/" index_of[device] }' | sort -u | xargs
}

lists_stocks() { # SETTING DEVICES
    local way
    for way in stock nicsel; do same "$way: $(devices_and_gids $way "$1")" "$way: $2"; done
}

extra_gids add
while read -r setting expected; do
    check_with upstreams/ucx "UCX: both have ${expected:-no device} under $setting" lists_stocks "$setting" "$expected" </dev/null
done <<'END'
UCX_IB_GID_INDEX=auto           rxe1/1 rxe2/1 rxe3/1
UCX_IB_GID_INDEX=0              rxe1/0 rxe2/0 rxe3/0
UCX_IB_GID_INDEX=2              rxe2/2 rxe3/2
UCX_IB_GID_INDEX=3              rxe1/3 rxe3/3
UCX_IB_GID_INDEX=4              rxe3/4
UCX_IB_GID_INDEX=9
UCX_IB_ROCE_PATH_FACTOR=2       rxe1/1 rxe2/1 rxe3/1
UCX_IB_SUBNET_PREFIX=fec0:0:0:1 rxe1/1 rxe2/1 rxe3/1
UCX_IB_SUBNET_PREFIX=fe80:0
UCX_IB_PKEY=0x12                rxe1/1 rxe2/1 rxe3/1
UCX_NET_DEVICES=rxe2:1          rxe2/1
UCX_NET_DEVICES=rxe0:1,rxe3:1   rxe3/1
NICSEL_SPREAD=sockets           rxe1/1 rxe2/1 rxe3/1
END
extra_gids del

moves_data() { # stock|nicsel
    local before after counter=/sys/class/infiniband/rxe1/ports/1/hw_counters/rcvd_pkts
    before=$(<$counter)
    ucx "$1" UCX_IB_GID_INDEX=0 UCX_TLS=rc UCX_NET_DEVICES=rxe1:1 timeout 100 ucx_perftest -l -t tag_bw -s 65536 -n 20 -w 1
    after=$(<$counter)
    ((after - before > 20 * 64))
}
for way in stock nicsel; do check_with upstreams/ucx "UCX, $way: ucx_perftest moves data" moves_data $way; done

# The kernel's table is hidden from libibverbs and from sysfs alike.
passes_over_a_port_without_gids() {
    mkdir -p /tmp/empty
    mount --bind /tmp/empty /sys/class/infiniband/rxe2/ports/1/gids
    trap 'umount /sys/class/infiniband/rxe2/ports/1/gids' EXIT
    lists_stocks WITHOUT_GIDS=rxe2 "rxe1/1 rxe3/1"
}
check_with upstreams/ucx "UCX: both pass over a port with an empty GID table" passes_over_a_port_without_gids
