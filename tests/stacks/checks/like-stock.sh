# shellcheck shell=bash disable=SC2154 # $any is from jobs.sh.
# On planes, with no settings, every job that works stock works steered. There is a rank on each socket, which is
# enough for near NICs to lie in different planes.

: >/tmp/work-stock

like_stock() { # NETWORK STACK bound|unbound
    local way
    network "$1"
    binding=$3 job_seconds=50 launch "$2" stock node0:2,node1:2
    [[ -s /tmp/ranks ]] || { echo "> it fails stock"; return; }
    echo "$*" >>/tmp/work-stock
    for way in preload run; do binding=$3 job_uses "$any" "$2" $way node0:2,node1:2; done
}

for net in planes one-subnet; do
    for stack in {openmpi5,mpich}-{ucx,ofi}; do
        for ranks in bound unbound; do
            check_with "${stack%-*}" "$net, $stack, $ranks" like_stock $net "$stack" $ranks
        done
    done
done
check_with 'openmpi5 mpich' "at least eight of those work stock" awk 'END {exit NR < 8}' /tmp/work-stock

# Only a variable keeps UCX within the planes, so the preload library alone does not mend that stack.
is_mended() { # STACK WAY
    network planes
    job_uses "$any" "$1" "$2" node0:2,node1:2
}
check_with mpich "planes: the preload library mends mpich-ofi" is_mended mpich-ofi preload
check_with mpich "planes: run mends mpich-ucx" is_mended mpich-ucx run
