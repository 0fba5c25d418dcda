# shellcheck shell=bash disable=SC2154 # $upstreams is the runner's.
# Open MPI 4.1's usnic BTL, between two hosts in a private network namespace, over the stand-in in ../usnic.

# Wires the hosts, gives them device nodes, and starts a rank on each.
two_hosts() { # STEP
    local dev host name
    ip link set lo up
    for name in 0 1; do
        ip link add name a$name type veth peer name b$name
        for host in a:1 b:2; do
            ip address add "10.$((name + 1)).0.${host#*:}/24" dev "${host%:*}$name"
            ip link set dev "${host%:*}$name" up
        done
    done
    dev=$(mktemp -d)
    mount -t tmpfs tmpfs "$dev"
    mkdir "$dev"/{infiniband,shm}
    touch "$dev"/{null,zero,urandom,infiniband/uverbs{0,1}}
    for name in null zero urandom; do mount --bind /dev/$name "$dev/$name"; done
    mount --move "$dev" /dev
    timeout "${PATIENCE:-120}" mpirun.openmpi --host a,b --bind-to none --mca plm_rsh_agent "$PWD/tests/upstreams/usnic/host" \
        --mca oob_tcp_if_include lo --mca if_base_do_not_resolve 1 --mca btl_usnic_connectivity_check 0 \
        -x LD_PRELOAD="$CLIENTS/libusnic-fi.so ${ALSO_PRELOAD:-}" "$CLIENTS/sizes" "$1"
}
export -f two_hosts

# Leaves the job's output in $output.
usnic_job() { # stock|nicsel STEP [VARIABLE=VALUE...]
    local work status=0
    work=$(mktemp -d)
    use_btl usnic "$1"
    output=$(env FI_PROVIDER_PATH="$CLIENTS" FI_PROVIDER=usnic TMPDIR="$work" OMPI_MCA_btl_usnic_retrans_timeout=200 "${@:3}" \
        unshare --net --mount --pid --fork --mount-proc bash -ec "two_hosts $2" 2>&1 </dev/null) || status=$?
    rm -rf "$work"
    echo "$output"
    return $status
}

pairs() { sed -n 's/^standin: pair 10\.\([12]\)\.0\.1 10\.\([12]\)\.0\.2$/\1-\2/p' <<<"$output" | sort -u | xargs; }

survives_damage() { # stock|nicsel STEP SIZES [VARIABLE=VALUE...]
    usnic_job "$1" "$2" STANDIN_DAMAGE=5 "${@:4}"
    contains "$output" "$3 sizes intact"
    grep -m 1 '^standin: damaged [1-9]' <<<"$output" | sed 's/^/> /'
}
needs='upstreams/usnic namespaces'
check_with "$needs" "usnic, stock: every size arrives while each fifth packet is damaged" survives_damage stock 1 3108
check_with "$needs" "usnic on nicsel: so it does" survives_damage nicsel 1 3108
for release in 0 1 3; do
    check_with "$needs" "usnic on nicsel: and under the rules of libfabric 1.$release" survives_damage nicsel 31 108 STANDIN_RULES=$release
done

# The job that has just passed in a few seconds now hangs or aborts.
fails_with() { # VARIABLE=VALUE...
    if usnic_job nicsel 1 STANDIN_DAMAGE=5 PATIENCE=25 "$@"; then exit 1; fi
    [[ $(pairs) && $output != *intact* ]]
}
check_with "$needs" "usnic on nicsel: a wrong class fails the job" fails_with "ALSO_PRELOAD=$CLIENTS/libwrong_class.so"
check_with "$needs" "usnic on nicsel: so does a wrong prefix rule" fails_with STANDIN_RULES=0 STANDIN_VERSION=17

has_stocks_pairs() { # PAIRS [VARIABLE=VALUE...]
    local way
    for way in stock nicsel; do
        usnic_job $way 310 "${@:2}"
        contains "$output" "sizes intact"
        same "$way: $(pairs)" "$way: $1"
    done
}
while read -r expected setting; do
    check_with "$needs" "usnic: both pair $expected${setting:+ under $setting}" has_stocks_pairs "${expected//,/ }" ${setting:+"$setting"}
done <<'END'
1-1,2-2
2-2 OMPI_MCA_btl_usnic_if_include=usnic_1
1-1 OMPI_MCA_btl_usnic_if_exclude=10.2.0.0/24
1-1 OMPI_MCA_btl_usnic_max_btls=1
2-2 ONLY_ON_a=STANDIN_BUSY=usnic_0
1-1 ONLY_ON_b=STANDIN_BUSY=usnic_1
END

warns_of_a_typo() {
    usnic_job nicsel 310 NICSEL_SPREAD=sockets OMPI_MCA_btl_base_verbose=5
    contains "$output" "sizes intact"
    contains "$output" 'NICSEL_SPREAD: "sockets"'
    contains "$output" "using usnic_1:1 gid 0: usNIC at 10 Gb/s"
}
check_with "$needs" "usnic on nicsel: it finds its devices in sysfs, and a misspelt variable costs a warning" warns_of_a_typo
