//! A rank is assumed to have the GPU of its number only if no other visible GPU is nearer to its CPUs.

use nicsel::{Job, Source};

use crate::support::sysfs::Tree;
use crate::support::{context_under, shared};

/// The first device of each of srun's ranks, which are bound to eight cores each.
fn by_rank(source: &Source, ranks: u32, variables: &str) -> Vec<String> {
    let device = |rank: u32| {
        let cpus = format!("cpus={}-{}", 8 * rank, 8 * rank + 7);
        let slurm = format!("SLURM_LOCALID={rank} SLURM_STEP_TASKS_PER_NODE={ranks} {variables}");
        let selection = context_under(source.clone(), &cpus, &slurm).select(&Job::default()).unwrap();
        selection.nics[0].device.to_string()
    };
    (0..ranks).map(device).collect()
}

/// As on Perlmutter: one socket, whose GPUs in PCI order are on NUMA nodes 3, 2, 1 and 0.
#[test]
fn a_program_that_takes_the_nearest_gpu_gets_the_nic_by_its_cpus() {
    let tree = Tree::new(1, 4, 8);
    for node in 0..4u8 {
        tree.slot(0x11 + 2 * (3 - node), node.into()).gpu();
        tree.slot(0x41 + 2 * node, node.into()).infiniband(&format!("mlx5_{node}"), 200);
    }
    for variables in ["", "CUDA_VISIBLE_DEVICES=0,1,2,3"] {
        assert_eq!(by_rank(&tree.source(), 4, variables), ["mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn recorded_tioga_gives_eight_ranks_the_nics_by_their_cpus() {
    let tioga = Source::Path(shared("topologies").join("tioga-ex235a.hwloc2.xml"));
    assert_eq!(by_rank(&tioga, 8, ""), ["hsi2", "hsi2", "hsi1", "hsi1", "hsi3", "hsi3", "hsi0", "hsi0"]);
}
