# shellcheck shell=bash
# A node without IPv4 on its rails. Soft-RoCE has 1,024 GID slots a port, and few of them may be read.

gid_of() { # DEVICE FLAG...
    nicsel select --include "$@" --json 2>/dev/null | jq -r '.nics[0].gid'
}

# The kernel fills GID tables from a work queue.
gets_gid() { # DEVICE GID
    for _ in {1..50}; do
        [[ $(gid_of "$1") != "$2" ]] || return 0
        sleep 0.2
    done
    same "$(gid_of "$1")" "$2"
}

opens_few_files() { # NAME COMMAND...
    local files
    strace -f -e trace=open,openat -o /tmp/opened "${@:2}" >/dev/null
    files=$(grep -c open /tmp/opened)
    echo "> $1 opens $files files, its libraries included (target 600)"
    ((files <= 600))
}

reads_little() {
    gets_gid rxe3 2001:db8::13
    opens_few_files select nicsel select
    opens_few_files env nicsel env
    opens_few_files 'a list' env LD_PRELOAD=libnicsel-preload.so ibv_devices
}

finds_a_later_ipv4_gid() {
    for nic in 1 2; do
        ip link add link nic$nic name nic$nic.8 up type vlan id 8
        ip address add 203.0.113.$nic/24 dev nic$nic.8
    done
    gets_gid rxe1 ::ffff:203.0.113.1
    nicsel capture >/tmp/ipv6.json
    same "$(nicsel explain --rails all --cpus unbound 2>&1)" \
        "$(nicsel explain --rails all --cpus unbound --from /tmp/ipv6.json 2>&1)"
}

for nic in 1 2 3; do
    ip address del "192.0.2.1$nic/24" dev "nic$nic"
    ip address add "2001:db8::1$nic/64" dev "nic$nic"
done
check "an IPv6 node's tables are read only up to their best GID" reads_little
check "an IPv4 address on a VLAN is still found after it" finds_a_later_ipv4_gid

ip link del nic1.8
ip link del nic2.8
for nic in 1 2 3; do ip address del "2001:db8::1$nic/64" dev "nic$nic"; done
# Later checks count on the slots that the addresses had at boot.
slots_are_free() {
    local slot
    for _ in {1..50}; do
        for slot in /sys/class/infiniband/rxe[1-3]/ports/1/gids/[1-3]; do
            [[ $(<"$slot") == 0000:0000:0000:0000:0000:0000:0000:0000 ]] || { sleep 0.2 && continue 2; }
        done
        return 0
    done
    return 1
}
check "the IPv6 addresses leave their slots" slots_are_free
for nic in 1 2 3; do ip address add "192.0.2.1$nic/24" dev "nic$nic"; done
check "IPv4 serves again" gets_gid rxe3 ::ffff:192.0.2.13
