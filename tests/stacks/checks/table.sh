# shellcheck shell=bash
# Each stack, on each network, stock and steered. By default these rows run, in which any two of stack,
# network and way meet. TABLE=all runs every row; TABLE=WORD, those of one stack, network or way.

stacks=(openmpi5-ucx openmpi5-ofi mpich-ucx mpich-ofi)
declare -A covering=(
    [flat]='run preload preload stock,run'
    [planes]='stock,run preload run preload'
    [rail-down]='preload stock,run stock,preload run'
)

# On the flat network there is a rank on each core, so rxe1 serves socket 0, and rxe2 and rxe3 socket 1.
# Elsewhere there is one on each socket, which is enough for near NICs to lie in different planes.
row() { # STACK NETWORK WAY
    local hosts=node0:2,node1:2 expected='+([1-3]) +([1-3]) | +([1-3]) +([1-3])'
    case $2 in
    flat)
        network flat
        hosts=node0:4,node1:4 expected='+([1-3 ])|+([1-3 ])'
        # UCX also gets the second rail that it would stripe over.
        case $1/$3 in
        */stock) ;;
        *-ucx/*) expected='1[23] 1[23] 23 23 | 1[23] 1[23] 23 23' ;;
        *) expected='1 1 2 3 | 1 1 2 3' ;;
        esac
        ;;
    planes) network planes ;;
    rail-down) network flat -d node1:1 ;;
    esac
    job_uses "$expected" "$1" "$3" $hosts
    [[ $2 != flat ]] || same "$(cut -d ' ' -f 3 /tmp/ranks | xargs)" "0 1 2 3 0 1 2 3"
}

for net in flat planes rail-down; do
    read -ra ways <<<"${covering[$net]}"
    for i in "${!stacks[@]}"; do
        for way in stock preload run; do
            if [[ ${TABLE:-} ]]; then
                [[ " all ${stacks[i]} $net $way " == *" $TABLE "* ]] || continue
            else
                [[ ${ways[i]} == *$way* ]] || continue
            fi
            # Only a variable keeps this stack within the planes. Stock, and under the preload library alone, it aborts.
            [[ ${stacks[i]}/$net != mpich-ucx/planes || $way == run ]] || continue
            check_with "${stacks[i]%-*}" "${stacks[i]}, $net, $way" row "${stacks[i]}" $net $way
        done
    done
done
