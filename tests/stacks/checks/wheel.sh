# shellcheck shell=bash disable=SC2154 # $tools is the harness's.
# The wheel, which `make test-wheel` has installed into $VENV.

steers_a_job() {
    network flat
    PATH=$VENV/bin:$PATH job_uses '1 [23] | 1 [23]' mpich-ofi run node0:2,node1:2
}

steers_ucx() {
    local worker='import nicsel, os, sys; os.environ.update(nicsel.environment(cpus=2, local_rank=1, local_size=2)); os.execv(sys.argv[1], sys.argv[1:])'
    network flat
    same "$("$VENV/bin/python" -c "$worker" "$tools/openmpi5/bin/ucx_info" -p -u t | grep -o 'rc_verbs/rxe.' | sort -u | xargs)" \
        "rc_verbs/rxe2 rc_verbs/rxe3"
}

if [[ ${VENV:-} ]]; then
    check_with mpich "the wheel's nicsel run steers a job" steers_a_job
    check_with openmpi5 "its environment() steers UCX" steers_ucx
fi
