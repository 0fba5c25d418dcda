# shellcheck shell=bash
# A one-node Slurm cluster with 16 CPUs and eight GPUs that are only names. It has no authentication,
# so it is for the runner's own namespaces, whose end also stops its daemons.

# The resolver finds no name on a host that has only 127.0.0.1.
set_up_host() { # DIR
    printf '127.0.0.1 localhost\n192.0.2.1 node0\n' >"$1/hosts"
    ip link set lo up && ip address add 192.0.2.1/32 dev lo && hostname node0 && mount --bind "$1/hosts" /etc/hosts
}

start_slurm() { # ROOT DIR: Debian's packages, unpacked; a folder for the cluster's files
    local root=$1 dir=$2 libraries gpu daemon
    libraries=$(echo "$root"/usr/lib/*/slurm-wlm)
    export PATH=$root/usr/bin:$PATH SLURM_CONF=$dir/slurm.conf
    export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

    mkdir -p "$dir/state" "$dir/spool"
    for gpu in {0..7}; do ln -s /dev/null "$dir/nvidia$gpu"; done
    echo "Name=gpu File=$dir/nvidia[0-7] Flags=nvidia_gpu_env" >"$dir/gres.conf"
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=node0
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
MailProg=/bin/true
PluginDir=$libraries
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
GresTypes=gpu
NodeName=node0 CPUs=16 Gres=gpu:8
PartitionName=all Nodes=node0 Default=YES
END
    # A daemon knows what it is by its name.
    for daemon in slurmctld slurmd slurmstepd; do ln -s "$root/usr/sbin/$daemon-wlm" "$dir/$daemon"; done
    "$dir/slurmctld" -D &>"$dir/slurmctld.log" &
    "$dir/slurmd" -D -d "$dir/slurmstepd" &>"$dir/slurmd.log" &
}

slurm_is_idle() { # DIR
    local deadline=$((SECONDS + 30))
    while ((SECONDS < deadline)); do
        [[ $(timeout 5 sinfo --noheader --format %t) != idle ]] || return 0
        sleep 0.2
    done
    tail -n 20 "$1"/*.log
    return 1
}
