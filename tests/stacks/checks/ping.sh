# shellcheck shell=bash
# A job that fails stock, on planes that share a subnet, works with the setting that ping prints.
# shellcheck disable=SC2154 # $launcher is set by use_stack.

with_pings_setting() { # STACK WAY
    local launcher setting
    network one-subnet
    use_stack "$1" node0:1,node1:1
    exits 1 "${launcher[@]}" -n 2 "$STAGE/bin/nicsel" ping --dir "$OUT/meet" --nodes 2 </dev/null >/tmp/ping
    cat /tmp/ping
    setting=$(sed -n "s/^  \(NICSEL_PLANES\)='\(.*\)'$/\1=\2/p" /tmp/ping | sort -u)
    echo "> $setting"
    job_uses "$any" "$1" "$2" node0:2,node1:2 "${setting:?}"
}
check_with openmpi5 "two planes in one subnet: openmpi5-ucx, with ping's setting" with_pings_setting openmpi5-ucx preload
