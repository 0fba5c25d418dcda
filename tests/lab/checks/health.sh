# shellcheck shell=bash
# A node checks itself, on what a real kernel says. rxe0 has an address and no link.

causes() {
    nicsel check --json | jq -r '[.findings[].cause] | unique | join(" ")'
}

names_its_dead_rail() {
    nicsel check
    exits 1 nicsel check --strict
    same "$(nicsel check --json | jq -r '.findings[] | select(.cause == "rail_down") | .ports[]')" rxe0:1
    nicsel capture >/tmp/health.json
    same "$(nicsel check --json /tmp/health.json | jq .findings[].detail)" "$(nicsel check --json | jq .findings[].detail)"
}
check "a node names its own dead rail, as its capture does" names_its_dead_rail

reads_the_hosts_settings() {
    local arp_ignore=/proc/sys/net/ipv4/conf/all/arp_ignore
    ulimit -l unlimited
    [[ $(causes) != *@(arp_flux|locked_memory)* ]]
    trap 'echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore' EXIT
    echo 0 >$arp_ignore
    contains "$(causes)" arp_flux
    ulimit -Sl 8192
    contains "$(nicsel check)" "locked memory is 8 MiB"
}
check "the ARP settings and the limit on locked memory are read" reads_the_hosts_settings

counts_flaps() {
    for _ in {1..50}; do
        set_links down 3
        set_links up 3
    done
    contains "$(nicsel check --node-only --include rxe3 --format line)" "rxe3:1: its link flaps"
}
check "a link that flaps is named" counts_flaps
