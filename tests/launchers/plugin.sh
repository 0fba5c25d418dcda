# shellcheck shell=bash disable=SC2154,SC2016
# The SPANK plug-in. Slurm reads plugstack.conf anew for each step.

plugin=$work/lib/nicsel/spank_nicsel.so
unsteered=$'0 -\n1 -'

make_plugin() { # VARIABLE...
    make -s --no-print-directory install-slurm SPANK="$work/built.so" LIBDIR="$work/lib" DESTDIR= CFLAGS=-Werror "$@"
}

plugin_builds() {
    same "$(make_plugin SLURM_PREFIX= CPPFLAGS=-nostdinc | cut -d , -f 1)" "note: the Slurm plug-in is left out"
    [[ ! -e $plugin ]]
    make_plugin SLURM_PREFIX="$tools/slurm/usr"
    same "$(readelf -d "$plugin" | grep -c 'NEEDED.*nicsel')" 0
    same "$(nm -D --defined-only "$plugin" | awk '{print $3}' | LC_ALL=C sort | xargs)" \
        "plugin_name plugin_type plugin_version slurm_spank_init slurm_spank_task_init spank_plugin_version"
}

# As "required", so that a plug-in that does not load, or that returns an error, fails the check.
plug() { # ARGUMENT...
    echo "required $plugin $*" >"$work/plugstack.conf"
}

plugged() { # COMMAND...
    plug
    when_idle "$@"
}

# The job succeeds, its two tasks have no variables, and this is all that is said.
is_refused_with() { # PATTERN [OPTION...]
    gives "$unsteered" srun -n 2 "${@:2}" "$steered" 2>"$work/said"
    cat "$work/said"
    same "$(wc -l <"$work/said")" 1
    grep -q "nicsel: not steered: $1" "$work/said"
}

the_manuals_line() {
    sed "s|/usr/local|$work|" >"$work/plugstack.conf" <<END
optional /usr/local/lib/nicsel/spank_nicsel.so
END
    gives "$(nics_of 0 1 2)" srun -n 3 --gpus-per-task 1 "$steered" 2>"$work/said"
    same "$(<"$work/said")" ""
}

as_nicsel_env() {
    local machine lines
    for machine in two-planes roce-pod efa-node; do
        lines=$(NICSEL_EXAMPLE=$machine ranks srun -n 2 sh -c \
            'nicsel env --format plain 2>/dev/null >"$0$SLURM_PROCID"; env | grep -cxFf "$0$SLURM_PROCID"' "$work/env")
        same "$lines" "$(for rank in 0 1; do grep -c = "$work/env$rank"; done | sort)"
    done
}

users_variables_stay() {
    UCX_NET_DEVICES=mlx5_1:1 gives $'0 mlx5_1:1\n1 mlx5_1:1' srun -n 2 --gres gpu:2 "$steered"
}

arguments_are_defaults() {
    plug include=mlx5_4 rails=1
    gives "0 mlx5_4:1" srun -n 1 "$steered"
    echo NICSEL_INCLUDE=mlx5_5 >"$work/site.conf"
    export NICSEL_CONF=$work/site.conf
    gives "0 mlx5_5:1" srun -n 1 "$steered"
    NICSEL_INCLUDE=mlx5_6 gives "0 mlx5_6:1" srun -n 1 "$steered"
}

is_turned_off_and_on() {
    gives "$unsteered" srun -n 2 --nicsel=off "$steered"
    NICSEL_PRELOAD=off gives "$unsteered" srun -n 2 "$steered"
    batch_gives "$unsteered" "srun -n 2 $steered" -n 2 --nicsel=off
    gives "$unsteered" salloc -Q -n 2 --nicsel=off srun "$steered"
    plug default=off include=mlx5_4
    gives "$unsteered" srun -n 2 "$steered"
    gives "0 mlx5_4:1" srun -n 1 --nicsel=on "$steered"
}

scripts_and_shells_are_no_ranks() {
    batch_gives "0 -" "$steered" -n 2 --gres gpu:2
    when_idle batch_gives "$(nics_of 0 1)" "srun $steered" -n 2 --gres gpu:2
    # The step that salloc makes under LaunchParameters=use_interactive_step.
    gives "0 -" salloc -Q -n 2 srun --interactive "$steered"
    contains "$(ranks script -qec "srun -n 2 --pty $steered" /dev/null)" "0 -"
}

inner_steps_replace() {
    local outer=(srun -n 1 --gres gpu:1)
    gives "0 mlx5_0:1" "${outer[@]}" "$steered"
    when_idle gives "0 mlx5_6:1" "${outer[@]}" env NICSEL_INCLUDE=mlx5_6 srun --overlap "$steered"
    gives "0 -" "${outer[@]}" srun --overlap --nicsel=off "$steered"
    gives "0 -" "${outer[@]}" env NICSEL_SPREAD=sockets srun --overlap "$steered"
    # As when sbatch is called from a task.
    eval "$(nicsel env --gpu 5)"
    batch_gives "0 -" "$steered"
}

slurm_is_the_innermost_launcher() {
    OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2 gives $'mlx5_0:1\nmlx5_3:1' \
        srun -n 2 --gres gpu:2 sh -c 'echo ${UCX_NET_DEVICES%%,lo,*}'
}

# The ranks have a SLURM_STEP_ID only if the launcher started its daemon with srun.
mpi_ranks_are_as_stock() { # LAUNCHER...
    batch_gives "$unsteered" "$* -n 2 sh -c 'printenv SLURM_STEP_ID >/dev/null && $steered'" -n 2 --gres gpu:2
}

# prted does not start on a host that has only loopback.
prted_is_as_stock() {
    ip link add eth0 type veth peer name eth1
    trap 'scancel --signal KILL --full --partition all; ip link delete eth0' EXIT
    ip address add 198.51.100.1/24 dev eth0
    ip link set eth0 up
    mpi_ranks_are_as_stock "${openmpi[@]}" --prtemca ras_base_launch_orted_on_hn 1
}

lone_task() {
    local rails
    rails=$(printf '%s:1\n' "${nic_of_gpu[@]}" | paste -sd ,)
    gives "=$rails $rails" srun -n 1 --gres gpu:8 sh -c 'echo $NCCL_IB_HCA ${UCX_NET_DEVICES%%,lo,*}'
}

bad_variable() {
    NICSEL_SPREAD=sockets is_refused_with 'NICSEL_SPREAD.*sockets'
    is_refused_with '--nicsel takes on or off' --nicsel=of
}

bad_site_file() {
    echo 'NICSEL_RAILS=many' >"$work/site.conf"
    NICSEL_CONF=$work/site.conf is_refused_with '.*site.conf'
}

bad_arguments() {
    local argument
    for argument in spread=sockets colour=red rails =1 timeout=soon default=maybe; do
        plug "$argument"
        is_refused_with 'plugstack.conf: '
    done
}

no_nic() {
    NICSEL_EXCLUDE='*' is_refused_with .
    echo '{"format": "nicsel-capture", "version": 1, "machine": {"devices": []}}' >"$work/bare.json"
    NICSEL_EXAMPLE='' NICSEL_FROM=$work/bare.json gives "$unsteered" srun -n 2 "$steered" 2>"$work/said"
    same "$(<"$work/said")" ""
}

misspelt_variable() {
    NICSEL_INCLDUE=mlx5_4 gives "$(nics_of 0 1)" srun -n 2 --gres gpu:2 "$steered" 2>"$work/said"
    same "$(grep -c 'nicsel: warning: NICSEL_INCLDUE is not a setting' "$work/said")" 1
}

# nicsel_steer() is replaced, to stand for a bug or a driver that never answers. The task must inherit no child.
survives() { # STATEMENT PATTERN
    cat >"$work/fault.c" <<END
#include <signal.h>
#include <unistd.h>
int __wrap_nicsel_steer(void) { $1; return 0; }
END
    rm -f "$work/faulty.so"
    make_plugin SLURM_PREFIX="$tools/slurm/usr" SPANK="$work/faulty.so" LIBDIR="$work/faulty" \
        CFLAGS="-Wl,--wrap=nicsel_steer $work/fault.c"
    plugin=$work/faulty/nicsel/spank_nicsel.so plug timeout=1
    gives "0 -" srun -n 1 sh -c "read -r children </proc/\$\$/task/\$\$/children; echo \$children\$($steered)" 2>"$work/said"
    contains "$(<"$work/said")" "nicsel: not steered: $2"
}

# Only srun itself keeps the right to read root's files.
works_as_the_user() {
    local user=(setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps +dac_override
        --ambient-caps +dac_override srun --chdir / -n 1)
    chmod 755 "$work"
    echo NICSEL_INCLUDE=mlx5_5 >"$work/site.conf"
    export NICSEL_CONF=$work/site.conf
    chmod 644 "$NICSEL_CONF"
    gives '=mlx5_5:1' "${user[@]}" /usr/bin/printenv NCCL_IB_HCA
    chmod 600 "$NICSEL_CONF"
    gives ran "${user[@]}" /bin/echo ran 2>"$work/said"
    contains "$(<"$work/said")" "ermission denied"
}

check "the plug-in builds against Slurm's headers, stands alone, and is left out without them" plugin_builds
check "with the manual's line, each task gets the NIC of the one GPU that it sees" when_idle the_manuals_line
check "with the plug-in, two jobs get the NICs of their own GPUs" plugged two_jobs "$steered" \
    "$(nics_of 0 1 2 3)" "$(nics_of 4 5 6 7)"
check "it sets all that nicsel env prints" plugged as_nicsel_env
check "it leaves the user's devices" plugged users_variables_stay
check "its arguments are below the site file and the variables" when_idle arguments_are_defaults
check "--nicsel and default= turn it off and on" plugged is_turned_off_and_on
check_with script "batch scripts and interactive shells get nothing" plugged scripts_and_shells_are_no_ranks
check "an inner step replaces an outer step's variables, or unsets them" plugged inner_steps_replace
check "another launcher's variables do not mislead it" plugged slurm_is_the_innermost_launcher
check_with mpich "Hydra's proxy gets nothing" plugged mpi_ranks_are_as_stock "$hydra"
check_with openmpi5 "nor does prted" plugged prted_is_as_stock
check "a lone task, as torchrun is, gets every rail, and no storage port" plugged lone_task
check "a misspelt variable gets one warning for a step" plugged misspelt_variable
check "a bad variable or option fails no job" plugged bad_variable
check "nor does a bad site file" plugged bad_site_file
check "nor does a bad argument" when_idle bad_arguments
check "nor does a node without a NIC" plugged no_nic
check "nor does a crash" when_idle survives 'raise(SIGKILL)' "the process that chooses has died"
check "nor does a hang" when_idle survives 'pause()' "there was no answer in time"
check_with setpriv "it reads files as the job's user" plugged works_as_the_user
rm -f "$work/plugstack.conf"
