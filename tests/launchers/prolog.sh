# shellcheck shell=bash disable=SC2154
# The manual's ways to check nodes, word for word, under Slurm. They stay configured, so this comes last.

gathers_captures() {
    cd "$work" || exit
    nicsel capture | jq '.machine.hostname = "node0"' >node.json
    cat >accept <<'END'
srun --ntasks-per-node 1 nicsel capture --out nodes
nicsel check nodes --strict --hosts "$SLURM_JOB_NODELIST"
END
    export NICSEL_EXAMPLE='' NICSEL_FROM=$work/node.json
    contains "$(ranks salloc -Q -N 1 sh -e accept)" "OK: no fault on 1 node."
    sed -i '0,/"active"/s//"down"/' node.json
    exits 1 ranks salloc -Q -N 1 sh -e accept
}
check "the manual's lines gather and check an allocation's nodes" when_idle gathers_captures

# Installed, it finds the nicsel of its own prefix. Without any, it drains nothing.
finds_its_nicsel() {
    local installed
    installed=$(dirname "$(command -v nicsel)")/../share/nicsel/slurm-prolog
    ln -s "$installed" "$work/linked-prolog"
    contains "$(NICSEL_SPREAD=sockets "$work/linked-prolog" 2>&1)" "the node was not checked: nicsel: NICSEL_SPREAD"
    cp "$installed" "$work/copied-prolog"
    [[ -e /usr/bin/nicsel || -e /usr/local/bin/nicsel ]] || contains "$("$work/copied-prolog" 2>&1)" "the node was not checked"
}
check "the installed prolog drains no node for a mistake of the site's" finds_its_nicsel

# The prolog has a PATH of its own and none of our variables. It finds these in /usr/local/bin.
install_prolog() {
    mkdir "$work/bin"
    printf '#!/bin/sh\nNICSEL_FROM=%s exec %s "$@"\n' "$work/node.json" "$(command -v nicsel)" >"$work/bin/nicsel"
    printf '#!/bin/sh\nLD_LIBRARY_PATH=%s SLURM_CONF=%s exec %s "$@"\n' "$LD_LIBRARY_PATH" "$SLURM_CONF" \
        "$(command -v scontrol)" >"$work/bin/scontrol"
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

    # A source that cannot be read is the site's mistake.
    echo '{' >"$work/node.json"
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

# The node is still sick, from the check before.
drains_an_idle_node() {
    local deadline=$((SECONDS + 30))
    scancel --partition all
    sed -i '/^Prolog=/d' "$SLURM_CONF"
    scontrol update NodeName=node0 State=RESUME
    slurm_is_idle "$work"
    sed "s|/etc/slurm|$PWD/examples|; s/=300/=1/" >>"$SLURM_CONF" <<END
HealthCheckProgram=/etc/slurm/slurm-prolog
HealthCheckInterval=300
END
    scontrol reconfigure
    until [[ $(sinfo -h -o %t) == drain ]]; do
        ((SECONDS < deadline))
        sleep 0.2
    done
    same "$(sinfo -h -o %E)" "nicsel: FAIL node0 rail_down: mlx5_3:1: the port is DOWN"
}
check "as a HealthCheckProgram, it drains an idle node" drains_an_idle_node
