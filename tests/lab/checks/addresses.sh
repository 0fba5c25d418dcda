# shellcheck shell=bash
# Addresses, stacked interfaces and routes, as a real kernel shows them.

rails() { # FLAG...
    nicsel select --rails all --cpus unbound --json "$@" 2>/dev/null | jq -r '.nics[] | .device + "/" + .interface' | sort | xargs
}

reason_of() { # DEVICE
    nicsel select --json 2>/dev/null | jq -r --arg device "$1" '.rejected[] | select(.device == $device) | .reason'
}

# The kernel fills GID tables from a work queue.
has_gid_on() { # DEVICE INTERFACE IPV4-IN-HEX
    local port=/sys/class/infiniband/$1/ports/1 slot
    for slot in {0..9}; do
        [[ $(<"$port/gids/$slot") == *":ffff:$3" && $(<"$port/gid_attrs/ndevs/$slot") == "$2" ]] && return
    done
    return 1
}

not() { ! "$@"; }

eventually() { # COMMAND...
    local tries
    for ((tries = 0; tries < 200; tries++)); do
        "$@" && return
        sleep 0.05
    done
    return 1
}

stands_by_without_an_address() {
    eventually not has_gid_on rxe1 nic1 c000:020b
    same "$(</sys/class/infiniband/rxe1/ports/1/state)" "4: ACTIVE"
    same "$(rails)" "rxe2/nic2 rxe3/nic3"
    same "$(reason_of rxe1)" no_address
    same "$(rails --include rxe1)" rxe1/nic1
}
ip address del 192.0.2.11/24 dev nic1
check "a port that is up without an address stands by" stands_by_without_an_address

takes_a_vlan_before_a_tunnel() {
    ip link add vx1 type vxlan id 7 dev nic1 dstport 4789
    ip link set vx1 up
    ip address add 198.51.100.1/24 dev vx1
    eventually has_gid_on rxe1 vx1 c633:6401
    same "$(reason_of rxe1)" no_address
    ip link add link nic1 name nic1.7 type vlan id 7
    ip link set nic1.7 up
    ip address add 203.0.113.1/24 dev nic1.7
    eventually has_gid_on rxe1 nic1.7 cb00:7101
    same "$(rails --include rxe1)" rxe1/nic1.7
    same "$(rails --include vx1)" rxe1/vx1
    same "$(nicsel capture | jq -r '.machine.interfaces[] | select(.name | test("^(nic1|vx1)")) | .kind' | xargs)" \
        "hardware vlan tunnel"
}
check "a VLAN's GID goes before a VXLAN's in an earlier slot" takes_a_vlan_before_a_tunnel

reads_routes_without_root() {
    ip route add default via 203.0.113.254 dev nic1.7
    ip route add 198.18.0.0/15 table 1000 nexthop via 192.0.2.254 dev nic2 nexthop via 192.0.2.254 dev nic3
    same "$(rails)" "rxe2/nic2 rxe3/nic3"
    same "$(reason_of rxe1)" default_route
    cp "$STAGE/bin/nicsel" /tmp/nicsel
    same "$(setpriv --reuid 65534 --regid 65534 --clear-groups /tmp/nicsel capture --no-probe |
        jq -r '.machine.routes[] | select(.table == 1000) | [.destination, .gateway, .interface] | join(",")' | xargs)" \
        "198.18.0.0/15,192.0.2.254,nic2 198.18.0.0/15,192.0.2.254,nic3"
}
check "the default route's port stands by, and any user gets every table's routes" reads_routes_without_root

ip route flush table 1000
ip link del nic1.7
ip link del vx1
eventually not has_gid_on rxe1 vx1 c633:6401
ip address add 192.0.2.11/24 dev nic1
serves_again() {
    eventually has_gid_on rxe1 nic1 c000:020b
    same "$(rails)" "rxe1/nic1 rxe2/nic2 rxe3/nic3"
}
check "the port serves again once it has its address" serves_again
