# shellcheck shell=bash disable=SC2154
# Open MPI 5 starts each rank through `nicsel run`. The manual quotes these.

agent_on_the_command_line() {
    cd "$work" || exit
    ln -s "$steered" app
    export PATH=$tools/openmpi5/bin:$PATH CUDA_VISIBLE_DEVICES=6,1
    export PRTE_MCA_rmaps_default_mapping_policy=slot:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none
    {
        mpirun --prtemca odls_base_exec_agent 'nicsel run --no-preload --' -n 2 ./app
    } </dev/null >agent.out
    same "$(sort agent.out)" "$(nics_of 6 1)"
}

# A user's file has the same form as the installation's etc/prte-mca-params.conf.
use_agent_file() {
    export HOME=$work/home CUDA_VISIBLE_DEVICES=6,1,4
    mkdir -p "$HOME/.prte"
    cat >"$HOME/.prte/mca-params.conf" <<END
odls_base_exec_agent = nicsel run --no-preload --
END
}

agent_in_a_file() {
    use_agent_file
    gives "$(nics_of 6 1 4)" "${openmpi[@]}" -n 3 "$steered"
    gives "$(printf '%s -\n' 0 1 2)" "${openmpi[@]}" --prtemca odls_base_exec_agent env -n 3 "$steered"
}

agent_fails_no_job() {
    use_agent_file
    NICSEL_SPREAD=sockets gives "0 -" "${openmpi[@]}" -n 1 "$steered"
    NICSEL_EXCLUDE='*' gives "0 -" "${openmpi[@]}" -n 1 "$steered"
    exits 7 ranks "${openmpi[@]}" -n 1 sh -c 'exit 7'
}

check_with openmpi5 "Open MPI's exec agent gives each rank its GPU's NIC" agent_on_the_command_line
check_with openmpi5 "it can be set in a file, and overridden" agent_in_a_file
check_with openmpi5 "it fails no job, and passes the exit status on" agent_fails_no_job
