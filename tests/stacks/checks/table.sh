# shellcheck shell=bash disable=SC2154 # $any is from jobs.sh.
# Each stack, steered in each way, on a flat network and with a rail down.

# There is a rank on each core, so rxe1 serves socket 0, and rxe2 and rxe3 socket 1.
on_flat() { # STACK WAY
    local expected='1 1 2 3'
    # UCX also gets the second rail that it would stripe over.
    [[ $1 != *-ucx ]] || expected='1[23] 1[23] 23 23'
    network flat
    job_uses "$expected | $expected" "$1" "$2" node0:4,node1:4
    same "$(cut -d ' ' -f 3 /tmp/ranks | xargs)" "0 1 2 3 0 1 2 3"
}

with_a_rail_down() { # STACK WAY
    network flat -d node1:1
    job_uses "$any" "$1" "$2" node0:2,node1:2
}

for row in on_flat with_a_rail_down; do
    for stack in {openmpi5,mpich}-{ucx,ofi}; do
        for way in preload run; do check_with "${stack%-*}" "$stack, $way, ${row//_/ }" $row "$stack" $way; done
    done
done
