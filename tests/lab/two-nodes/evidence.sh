# shellcheck shell=bash
# Steering spreads ranks over the rails of a subnet only if those hear each other.

# The one device that libfabric gets on socket 1, or nothing if ranks are left as stock has them.
own_device() { # [COMMAND...]
    "$@" nicsel env --format plain --cpus 3 --local-rank 3 --local-size 4 | sed -n 's/^FI_VERBS_DEVICE_NAME=//p'
}

are_heard() {
    lab-net flat
    same "$(own_device setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps +dac_override \
        --ambient-caps +dac_override)" rxe3
}
check "rails on one switch hear each other, for an ordinary user" are_heard

without_ipv6() {
    trap 'echo 0 >/proc/sys/net/ipv6/conf/nic2/disable_ipv6' EXIT
    echo 1 >/proc/sys/net/ipv6/conf/nic2/disable_ipv6
    same "$(own_device)" ""
}

# The guest has no netfilter, so a rule drops what a firewall would.
behind_a_firewall() {
    ip -6 rule add pref 30 lookup local
    ip -6 rule del pref 0
    ip -6 rule add pref 1 iif nic2 ipproto udp blackhole
    trap 'ip -6 rule del pref 1' EXIT
    same "$(own_device)" ""
}
check "a firewall leaves stock's spread" behind_a_firewall
check "so does a rail without IPv6" without_ipv6

on_two_switches() {
    lab-net one-subnet
    same "$(own_device 2>/tmp/said)" ""
    contains "$(</tmp/said)" "have not heard each other"
    same "$(own_device strace -o /tmp/trace -e trace=sendto)" ""
    same "$(grep -c '"nicsel"' /tmp/trace || :)" 0
    same "$(own_device env NICSEL_PLANES=one)" rxe3
}
check "so do two switches in one subnet, and the next rank does not ask again" on_two_switches
