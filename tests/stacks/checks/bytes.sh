# shellcheck shell=bash disable=SC2154 # $job_seconds is from jobs.sh.
# What each of four shaped NICs carries. The busiest NIC limits a job, so these shares stand for its bandwidth.

# Each pattern's bytes lie evenly on so many NICs: the busiest has at most a tenth more than an even part.
carries() { # 'PATTERN...' 'NICS...' STACK WAY HOSTS
    network flat -a -b 4mbit
    carry "$1" "${@:3}"
    cut -d ' ' -f 1,3- /tmp/traffic | sed 's/^/> KiB of /'
    same "$(awk '{
        total = busiest = 0
        for (i = 3; i <= NF; i++) { total += $i; if ($i > busiest) busiest = $i }
        print int(1.1 * total / busiest)
    }' /tmp/traffic | xargs)" "$2"
}

check_with openmpi5 "four bound UCX ranks use all four NICs, and one of them alone uses two" \
    carries 'streams one bcast' '4 2 2' openmpi5-ucx run node0:4,node1:4
check_with mpich "a lone UCX rank uses all four" carries one 4 mpich-ucx run node0:1,node1:1

# While the job's streams run, `nicsel ps` looks on, as another user without privileges and as the job's own.
watch_with_ps() {
    install -m 755 "$STAGE/bin/nicsel" /tmp/nicsel
    local until=$((SECONDS + job_seconds))
    until grep -qs '^traffic ' /tmp/job || ((SECONDS > until)); do sleep 0.3; done
    setpriv --reuid 65534 --regid 65534 --clear-groups /tmp/nicsel ps --json --interval 2 >/tmp/ps.other &
    nicsel ps --interval 2 >/tmp/ps.own
    wait
}

unbound() { # NICS WAY
    rm -f /tmp/job
    network flat -a -b 4mbit
    watch_with_ps &
    binding=unbound carries 'streams streams streams streams streams' "$1 $1 $1 $1 $1" openmpi5-ucx "$2" node0:2,node1:2
    wait $!
    sed 's/^/> /' /tmp/ps.own
    cat /tmp/ps.other
    same "$(jq '[.ports[] | select(.is_idle)] | length' /tmp/ps.other)" $((4 - $1))
    same "$(jq -c '[(.processes | length), ([.processes[].ports[]] | unique | length)]' /tmp/ps.other)" "[2,4]"
    contains "$(jq -r '.unseen[]' /tmp/ps.other)" "other users' processes"
    same "$(awk '$2 ~ /^traffic/ {print $3, $(NF - 1), $NF}' /tmp/ps.own | sort | xargs)" "0 rxe0:1 rxe2:1 1 rxe1:1 rxe3:1"
}
check_with openmpi5 "two unbound UCX ranks use two NICs stock, and ps shows the other two idle" unbound 2 stock
check_with openmpi5 "they use all four under the preload library" unbound 4 preload
