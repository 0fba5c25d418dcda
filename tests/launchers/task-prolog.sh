# shellcheck shell=bash disable=SC2154
# The manual's TaskProlog, word for word, under slurmd.

install_task_prolog() {
    mount --bind "$(dirname "$(command -v nicsel)")" /usr/local/bin
    echo "TaskProlog=$PWD/examples/slurm-task-prolog" >>"$SLURM_CONF"
    scontrol reconfigure
    local deadline=$((SECONDS + 30))
    until [[ $(ranks srun -n 2 "$steered") == *mlx5* ]]; do ((SECONDS < deadline)); done
}

remove_task_prolog() {
    sed -i /^TaskProlog=/d "$SLURM_CONF"
    scontrol reconfigure
    umount /usr/local/bin
}

# Slurm would keep the quotes of a shell's export, and NCCL's list starts with "=".
task_prolog_leaves_no_quotes() {
    gives "$(printf '=mlx5_0:1,mlx5_3:1\n%.0s' 1 2)" env NICSEL_INCLUDE=mlx5_0,mlx5_3 srun -n 2 printenv NCCL_IB_HCA
}

task_prolog_steers_only_ranks() {
    batch_gives "0 -" "$steered" -n 4 --gres gpu:4
    gives "0 -" srun -n 1 "$steered"
    gives "0 -" nicsel run --no-preload --gpu 5 -- env srun -n 1 "$steered"
}

task_prolog_fails_no_job() {
    NICSEL_SPREAD=sockets gives "$(printf '%s -\n' 0 1)" srun -n 2 "$steered"
    NICSEL_EXCLUDE='*' gives "$(printf '%s -\n' 0 1)" srun -n 2 "$steered"
}

check "the manual's TaskProlog is installed" when_idle install_task_prolog
check "with it, two jobs get the NICs of their own GPUs" when_idle two_jobs "$steered" \
    "$(nics_of 0 1 2 3)" "$(nics_of 4 5 6 7)"
check "its values have no quotes" when_idle task_prolog_leaves_no_quotes
check "it leaves batch scripts and lone tasks no variables" when_idle task_prolog_steers_only_ranks
check "it fails no job" when_idle task_prolog_fails_no_job
remove_task_prolog
