# shellcheck shell=bash disable=SC2154 # $upstreams is the runner's.
# Open MPI 4.1's openib BTL, in the lab. rxe0 is down; rxe1 is beside CPUs 0-1, and rxe2 and rxe3 beside CPUs 2-3.

openib_env() { # stock|nicsel
    use_btl openib "$1"
    export OMPI_MCA_btl_openib_cpc_include=rdmacm OMPI_MCA_btl_openib_receive_queues=P,65536,64 OMPI_MCA_btl_base_verbose=1 \
        OMPI_MCA_btl_openib_warn_no_device_params_found=0 OMPI_MCA_ess_singleton_isolated=1
}

ports() { sed -n 's/.*openib: using port \(rxe[0-9]\):1$/\1/p' <<<"$output" | sort -u | xargs; }

alone() { # stock|nicsel [VARIABLE=VALUE...]
    openib_env "$1"
    output=$(env "${@:2}" sizes 3100 2>&1)
    echo "$output"
}

two_ranks() { # stock|nicsel MPIRUN-OPTION...
    openib_env "$1"
    output=$(timeout 200 mpirun.openmpi -np 2 "${@:2}" sizes 310 2>&1) || { echo "$output"; exit 1; }
    echo "$output"
    contains "$output" "18 sizes intact"
}

moves_data() {
    two_ranks stock --bind-to none
    same "$(ports)" "rxe1 rxe2 rxe3"
    two_ranks nicsel --bind-to none -x NICSEL_SPREAD=sockets
    same "$(ports)" "rxe1 rxe2 rxe3"
    contains "$output" 'NICSEL_SPREAD: "sockets"'
}
check_with upstreams/openib "openib: both move data over rdmacm, the graft despite a misspelt variable" moves_data

has_stocks_ports() { # SETTING PORTS
    local way
    for way in stock nicsel; do
        alone $way "OMPI_MCA_btl_openib_$1"
        same "$way: $(ports)" "$way: $2"
    done
}
while read -r setting expected; do
    check_with upstreams/openib "openib: both take ${expected:-no port} under $setting" has_stocks_ports "$setting" "$expected" </dev/null
done <<'END'
if_include=rxe0,rxe2:1,rxe3:2 rxe2
if_exclude=rxe2               rxe1 rxe3
ipaddr_include=192.0.2.0/24   rxe1 rxe2 rxe3
ipaddr_exclude=192.0.2.0/24
max_btls=2                    rxe1 rxe2
device_type=iwarp
pkey=0x12
gid_index=2000
END

opened() { sed -n 's/^opened \(rxe.\) by .*mca_btl_openib.so$/\1/p' <<<"$output" | sort -u | xargs; }

opens_only_what_it_uses() {
    local settings=("LD_PRELOAD=$CLIENTS/libverbs_watch.so" OMPI_MCA_btl_openib_if_include=rxe2)
    alone stock "${settings[@]}"
    same "$(opened)" "rxe0 rxe1 rxe2 rxe3"
    alone nicsel "${settings[@]}"
    same "$(opened)" rxe2
}
check_with upstreams/openib "openib: stock opens every device, and the graft only one with an allowed port" opens_only_what_it_uses

# Without an address rdmacm refuses rxe1, which is the one port near these ranks.
survives_a_refusal() {
    ip address del 192.0.2.11/24 dev nic1
    trap 'ip address add 192.0.2.11/24 dev nic1' EXIT
    two_ranks nicsel --map-by core --bind-to core
    same "$(ports)" "rxe2 rxe3"
}
check_with upstreams/openib "openib on nicsel: when rdmacm refuses the nearest port, the next ones serve" survives_a_refusal
