# shellcheck shell=bash disable=SC2154
# The manual's prolog, word for word, under Slurm. It stays configured, so this comes last.

# The prolog has a PATH of its own and none of our variables. It finds these in /usr/local/bin.
install_prolog() {
    mkdir "$work/bin"
    printf '#!/bin/sh\nNICSEL_FROM=%s exec %s "$@"\n' "$work/node.json" "$(command -v nicsel)" >"$work/bin/nicsel"
    printf '#!/bin/sh\nLD_LIBRARY_PATH=%s exec %s "$@"\n' "$LD_LIBRARY_PATH" "$(command -v scontrol)" >"$work/bin/scontrol"
    chmod +x "$work"/bin/*
    mount --bind "$work/bin" /usr/local/bin
    echo "Prolog=$PWD/examples/slurm-prolog" >>"$SLURM_CONF"
    scontrol reconfigure
}

drains_a_node_with_a_dead_rail() {
    local job deadline
    nicsel capture >"$work/well.json"
    jq '.machine.hostname = "node0" | .machine.devices[3].ports[0].state = "down"' "$work/well.json" >"$work/sick.json"
    cp "$work/well.json" "$work/node.json"
    install_prolog
    slurm_is_idle "$work"
    gives ran srun -n 1 echo ran
    slurm_is_idle "$work"

    cp "$work/sick.json" "$work/node.json"
    job=$(sbatch --parsable --output /dev/null --wrap "touch $work/ran")
    deadline=$((SECONDS + 30))
    until [[ $(sinfo -h -o %t) == drain && $(squeue -h -j "$job" -o %t) == PD ]]; do
        ((SECONDS < deadline))
        sleep 0.2
    done
    same "$(sinfo -h -o %E)" "nicsel: FAIL node0 rail_down: mlx5_3:1: the port is DOWN"
    [[ ! -e $work/ran ]]
}
check "the manual's prolog passes a sound node, and drains one with a dead rail" when_idle drains_a_node_with_a_dead_rail
