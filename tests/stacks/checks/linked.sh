# shellcheck shell=bash
# Debian's Open MPI 5 built with --with-nicsel, by build-openmpi. Nothing steers it from outside.
# shellcheck disable=SC2154 # $tools is the harness's, and $job_seconds is from jobs.sh.

built=$tools/openmpi-nicsel
needs='openmpi5 openmpi-nicsel'
verbose=OMPI_MCA_opal_common_ofi_verbose=1

linked_uses() { # NETWORK PATTERN HOSTS [VARIABLE=VALUE...]
    network "$1"
    job_uses "$2" openmpi-nicsel-ofi linked "${@:3}"
}

# The same program and libraries, but for one that was compiled from upstream's common_ofi.c.
stock_crowds_one_nic() {
    same "$(nm -D "$built"/stock/*.so | grep nicsel_)" ""
    network flat
    job_uses '1 1 1 1' openmpi-nicsel-ofi stock node0:4 "LD_LIBRARY_PATH=$built/stock:$built/lib"
}
check_with "$needs" "with its own selection over Debian's libfabric, four bound ranks crowd one NIC" stock_crowds_one_nic

spreads() {
    linked_uses flat '1 1 2 3' node0:4
    same "$(cut -d ' ' -f 3 /tmp/ranks | xargs)" "0 1 2 3"
    same "$(grep -i nicsel /tmp/job)" ""
}
check_with "$needs" "with nicsel, they use all three, and nothing is printed" spreads
check_with "$needs" "and so on two nodes" linked_uses flat '1 1 2 3 | 1 1 2 3' node0:4,node1:4
check_with "$needs" "on two planes, all ranks keep to one" linked_uses planes '1 1 | 1 1' node0:2,node1:2
check_with "$needs" "a valid variable counts" \
    linked_uses flat '[23] [23] | [23] [23]' node0:2,node1:2 NICSEL_EXCLUDE=rxe1

is_unmoved() { # VARIABLE=VALUE CAUSE
    linked_uses flat '1 1 2 3' node0:4 "$1"
    grep "Cause: .*$2.*; ignoring " /tmp/job
}
check_with "$needs" "a misspelt NICSEL_SPREAD is named, and moves no rank" is_unmoved NICSEL_SPREAD=sockets sockets
check_with "$needs" "so is an include list that names no device" is_unmoved NICSEL_INCLUDE=rxe9 rxe9

leaves_no_nic() {
    linked_uses flat '1 2' node0:2 'NICSEL_EXCLUDE=rxe*'
    grep 'Cause: no usable NIC' /tmp/job
}
check_with "$needs" "an exclude list that leaves no NIC is named, and ranks take NICs in turn" leaves_no_nic

# The guest's /etc is read-only, so a copy made of links stands in for it.
with_site_file() { # TEXT COMMAND...
    local real copy
    real=$(mktemp -d) copy=$(mktemp -d)
    mount --rbind /etc "$real"
    mount --make-rprivate "$real"
    chmod 755 "$copy"
    ln -s "$real"/* "$copy/"
    rm -f "$copy/nicsel.conf"
    echo "$1" >"$copy/nicsel.conf"
    mount --bind "$copy" /etc
    trap 'umount -l /etc' EXIT
    "${@:2}"
}

keeps_the_sites() {
    linked_uses flat '[23] [23]' node0:2 NICSEL_SPREAD=sockets
}
check_with "$needs" "a user's mistake leaves the site file in force" with_site_file NICSEL_EXCLUDE=rxe1 keeps_the_sites

drops_the_sites() {
    linked_uses flat '1 [23]' node0:2
    grep 'Cause: /etc/nicsel.conf: line 1: .*; ignoring it$' /tmp/job
}
check_with "$needs" "a mistake in the site file is named too" with_site_file NICSEL_SPREAD=sockets drops_the_sites

goes_on() {
    linked_uses flat '1 2' node0:2 $verbose "LD_PRELOAD=$CLIENTS/libbroken_nicsel.so"
    same "$(grep -c 'taking NICs in turn' /tmp/job)" 2
}
check_with "$needs" "when nicsel fails, ranks take NICs in turn" goes_on

runs_alone() {
    network flat
    env OMPI_MCA_pml=cm 'OMPI_MCA_mtl_ofi_provider_include=verbs;ofi_rxm' $verbose \
        taskset -c 3 all_to_all-openmpi-nicsel "$job_seconds" >/tmp/job 2>&1 || :
    cat /tmp/job
    grep '^rank 0 ' /tmp/job
    grep 'nicsel: local size 1:' /tmp/job
    grep 'provider:domain: rxe[23]$' /tmp/job
}
check_with "$needs" "without a launcher, a rank goes by its affinity" runs_alone
