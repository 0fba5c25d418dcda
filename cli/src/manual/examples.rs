//! The examples in the command's pages. `cli/tests/cli/man.rs` runs each.

/// A page, what the example does, and its command line.
const EXAMPLES: &[(&str, &str, &str)] = &[
    (
        "nicsel",
        "See a choice and its reasons on a built-in machine",
        "nicsel explain --example gpu-node --gpu 0",
    ),
    ("nicsel", "Steer each rank of a job", "mpirun nicsel run -- ./app"),
    ("show", "See this node", "nicsel show"),
    ("show", "See a container that was given two of four NICs", "nicsel show --example roce-pod"),
    ("select", "See what each rank of a job would get", "mpirun nicsel select"),
    (
        "select",
        "Choose two rails for the second of two ranks, which is bound to CPU 40",
        "nicsel select --example gpu-node --cpus 40 --local-rank 1 --local-size 2 --rails 2",
    ),
    ("explain", "Learn why a port of this node is passed over", "nicsel explain"),
    (
        "explain",
        "See which ports a forced GID index costs",
        "nicsel explain --example roce-pod --gid-index 3",
    ),
    (
        "plan",
        "Plan one rank for each GPU, and draw it",
        "nicsel plan --example gpu-node --ranks 8 --layout gpu --svg plan.svg",
    ),
    (
        "plan",
        "Compare the policies",
        "nicsel plan --example gpu-node --ranks 16 --layout socket-cyclic --compare",
    ),
    ("map", "List each GPU's NICs", "nicsel map --example gpu-node"),
    ("map", "Write a map for Mooncake's MC_CUSTOM_TOPO_JSON", "nicsel map --for mooncake >topology.json"),
    (
        "capture",
        "Record this node, and replay it",
        "nicsel capture >node.json && nicsel show --from node.json",
    ),
    ("capture", "Record every node of a job", "srun nicsel capture --out nodes"),
    ("check", "Check this node, and print one line for a drain reason", "nicsel check --format line"),
    ("check", "Find the odd node of a job", "srun nicsel capture --out nodes && nicsel check nodes"),
    ("check", "Judge a job's setting", "NCCL_IB_HCA=mlx5_1 nicsel check --example dgx-storage"),
    ("ps", "See which NICs the running job uses, over two seconds", "nicsel ps --interval 2"),
    (
        "ping",
        "Try every path among 64 nodes that share a directory",
        "srun -N 64 --ntasks-per-node 1 nicsel ping --dir ping --nodes 64",
    ),
    ("env", "Set the variables in this shell", "eval \"$(nicsel env)\""),
    ("env", "Print them for Slurm, in a TaskProlog", "nicsel env --format slurm"),
    ("run", "Steer each rank of a job", "mpirun nicsel run -- ./app"),
    ("run", "Keep a job off one NIC", "srun nicsel run --exclude mlx5_2 -- ./app"),
];

pub(super) fn of(command: &str) -> impl Iterator<Item = (&str, &str)> {
    EXAMPLES.iter().filter(move |example| example.0 == command).map(|&(_, comment, line)| (comment, line))
}
