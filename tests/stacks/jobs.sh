# shellcheck shell=bash
# Starting MPI jobs in the two-node lab. A stack is openmpi5-ucx, openmpi5-ofi, mpich-ucx or mpich-ofi,
# or openmpi-nicsel-ofi, which is what build-openmpi builds.
# shellcheck disable=SC2154 # $tools is the harness's.

job_seconds=${JOB_SECONDS:-240} # eight ranks have taken 110 on a busy host
shim=$STAGE/lib/libnicsel-preload.so

# shellcheck disable=SC2034 # For job_uses: two ranks on each node, on any live NICs.
any='+([1-3]) +([1-3]) | +([1-3]) +([1-3])'

# Rewires the lab, unless the last call asked for the same.
network() { # LAB-NET-ARGUMENT...
    [[ ! -e /tmp/network || $(</tmp/network) != "$*" ]] || return 0
    rm -f /tmp/network
    lab-net "$@"
    echo "$*" >/tmp/network
}

# Sets $launcher, and $settings to the variables that make the stack use Soft-RoCE and nothing else.
# Unless $binding is "unbound", ranks are bound to cores: to all four of a node, or to the first of each socket.
use_stack() { # STACK HOSTS
    local cores=core by=core to=core
    [[ $2 == *:4* ]] || cores=user:0,2 by=package
    [[ ${binding:-} != unbound ]] || cores=none by=slot to=none
    case $1 in
    openmpi*)
        launcher=("$tools/openmpi5/bin/mpiexec" --prtemca plm_ssh_agent lab-rsh --prtemca prte_if_include mgmt
            --host "$2" --map-by "$by" --rank-by slot --bind-to "$to")
        settings=(OMPI_MCA_btl=self OMPI_MCA_osc=^ucx OMPI_MCA_mpi_yield_when_idle=1)
        ;;&
    mpich-*)
        launcher=("$tools/mpich/bin/mpiexec" -launcher rsh -launcher-exec /run/lab/bin/lab-rsh -iface mgmt
            -hosts "$2" -bind-to "$cores")
        settings=(MPIR_CVAR_NOLOCAL=1)
        ;;&
    openmpi5-ucx)
        settings+=(OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any 'UCX_TLS=rc,sm,self')
        ;;
    openmpi-nicsel-ofi) settings+=("LD_LIBRARY_PATH=$tools/openmpi-nicsel/lib") ;;&
    openmpi*-ofi) settings+=(OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi 'OMPI_MCA_mtl_ofi_provider_include=verbs;ofi_rxm') ;;
    mpich-ucx) settings+=(MPIR_CVAR_CH4_NETMOD=ucx 'UCX_TLS=rc,self') ;;
    mpich-ofi) settings+=(MPIR_CVAR_CH4_NETMOD=ofi 'FI_PROVIDER=verbs;ofi_rxm') ;;
    esac
}

# Runs a client, and leaves the output in /tmp/job. The launcher's status says nothing, as MPI_Finalize may hang.
# "around" is `nicsel run` outside the launcher, and "stock" and "linked" add nothing.
start_once() { # 'CLIENT [ARGUMENT...]' STACK stock|linked|preload|run|around HOSTS [VARIABLE=VALUE...]
    local client
    read -ra client <<<"$1"
    shift
    local launcher settings outside=() inside=() counts=${3//node?:/}
    use_stack "$1" "$3"
    case $2 in
    preload) inside=("LD_PRELOAD=$shim") ;;
    run) inside=(nicsel run --) ;;
    around) outside=(nicsel run --) ;;
    esac
    [[ $* != *NICS_IN_TURN=* ]] || inside=("$PWD/tests/stacks/nic-in-turn")
    "${outside[@]}" timeout -k 5 $((job_seconds + 30)) "${launcher[@]}" -n $((${counts/,/+})) \
        env -u UCX_IB_GID_INDEX "PATH=$PATH" "${settings[@]}" "${@:4}" "${inside[@]}" \
        "$CLIENTS/${client[0]}-${1%-*}" "$job_seconds" "${client[@]:1}" </dev/null >/tmp/job 2>&1 || :
    sed -i 's/\x0//g' /tmp/job # PRRTE ends a help message with a NUL.
    cat /tmp/job
}

has_crashed() { grep -qE 'signal (4|6|7|8|11)\b' /tmp/job; }

# The same, but it fails a steered job that crashes where stock does not, even after its work is done. On Soft-RoCE any
# job crashes in MPI_Finalize now and then, so only three crashes in a row count, for either.
start() { # START_ONCE-ARGUMENT...
    for _ in 1 2 3; do
        start_once "$@"
        if [[ $3 == stock || $3 == linked ]] || ! has_crashed; then return 0; fi
        echo "> the job crashed"
    done
    mv /tmp/job /tmp/steered
    for _ in 1 2 3; do
        start_once "$1" "$2" stock "${@:4}"
        has_crashed || { echo "the job crashes only when it is steered"; exit 1; }
    done
    mv /tmp/steered /tmp/job
}

# Runs all_to_all, and leaves its lines in /tmp/ranks, which is empty if the job failed.
launch() { # STACK WAY HOSTS [VARIABLE=VALUE...]
    start all_to_all "$@"
    sed -n 's/^rank \([0-9] node\)/\1/p' /tmp/job >/tmp/ranks
}

# Runs traffic, and leaves its lines in /tmp/traffic. Smaller pools of buffers start faster under emulation, and shaped
# queues need a longer time-out. None of these settings chooses a NIC.
carry() { # 'PATTERN...' STACK WAY HOSTS [VARIABLE=VALUE...]
    local left=${4%,*} settings=(UCX_RC_TIMEOUT=8s UCX_IB_RX_QUEUE_LEN=256 UCX_IB_RX_BUFS_GROW=128 UCX_IB_TX_BUFS_GROW=128
        UCX_WARN_UNUSED_ENV_VARS=n FI_OFI_RXM_MSG_RX_SIZE=32 FI_OFI_RXM_MSG_TX_SIZE=64)
    # Within a node, a broadcast has to go through shared memory.
    [[ $2 != mpich-* ]] || settings+=(MPIR_CVAR_NOLOCAL=0 'UCX_TLS=rc,sm,self')
    start "traffic ${left#*:} $1" "${@:2:3}" "${settings[@]}" "${@:5}"
    sed -n 's/^traffic //p' /tmp/job >/tmp/traffic
}

# The devices of each rank of the last job, as in "1 1 2 3 | 1 1 2 3".
devices() {
    awk 'NR > 1 {printf $2 == host ? " " : " | "} {printf "%s", $4; host = $2}' /tmp/ranks
}

# The job moves its data, and the ranks' devices match the pattern.
job_uses() { # PATTERN LAUNCH-ARGUMENT...
    local used
    launch "${@:2}"
    [[ -s /tmp/ranks ]] || { echo "the job did not finish"; exit 1; }
    used=$(devices)
    echo "> $used"
    # shellcheck disable=SC2053 # It is a pattern.
    [[ $used == $1 ]] || { echo "expected: $1"; exit 1; }
}
