//! The local rank and size under launchers, as they nest in practice.

use nicsel::{Job, Selection};

use crate::support::*;

fn under(variables: &str) -> Selection {
    context_under(nicsel::Source::Example("gpu-node".into()), "", variables).select(&Job::default()).unwrap()
}

/// "launcher rank/size", with `-` for what is unknown.
fn found(variables: &str) -> String {
    let rank = under(variables).rank.unwrap();
    let number = |number: Option<u32>| number.map_or("-".into(), |number| number.to_string());
    format!("{} {}/{}", rank.launcher.unwrap_or("-"), number(rank.local_rank), number(rank.local_size))
}

const ONE_TASK: &str = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=1";
const BATCH: &str = "SLURM_JOB_ID=7 SLURM_LOCALID=0 SLURM_PROCID=0 SLURM_TASKS_PER_NODE=4";

#[test]
fn each_launcher_is_understood() {
    for (launcher, variables) in [
        ("Open MPI", "OMPI_COMM_WORLD_LOCAL_RANK=2 OMPI_COMM_WORLD_LOCAL_SIZE=3"),
        ("Hydra", "MPI_LOCALRANKID=2 MPI_LOCALNRANKS=3"),
        ("MVAPICH", "MV2_COMM_WORLD_LOCAL_RANK=2 MV2_COMM_WORLD_LOCAL_SIZE=3"),
        ("PALS", "PALS_LOCAL_RANKID=2 PALS_LOCAL_SIZE=3"),
        ("PALS", "PALS_LOCAL_RANKID=2 PMI_LOCAL_SIZE=3 SLURM_LOCALID=2"),
        ("PALS", "PALS_LOCAL_RANKID=2 SLURM_LOCALID=2 SLURM_STEP_TASKS_PER_NODE=3"),
        ("jsrun", "JSM_NAMESPACE_LOCAL_RANK=2 JSM_NAMESPACE_LOCAL_SIZE=3"),
        ("Flux", "FLUX_TASK_LOCAL_ID=2 FLUX_JOB_SIZE=12 FLUX_JOB_NNODES=4"),
        ("torchrun", "LOCAL_RANK=2 LOCAL_WORLD_SIZE=3"),
        ("DeepSpeed", "LOCAL_RANK=2 LOCAL_SIZE=3"),
        (
            "Slurm",
            "SLURM_LOCALID=2 SLURM_NODEID=2 SLURM_STEP_TASKS_PER_NODE=4(x2),3,1 SLURM_TASKS_PER_NODE=9",
        ),
        ("Slurm", "SLURM_LOCALID=2 SLURM_TASKS_PER_NODE=3(x16)"),
    ] {
        assert_eq!(found(variables), format!("{launcher} 2/3"), "{variables}");
    }
}

#[test]
fn the_innermost_launcher_wins_with_its_own_size() {
    let mpirun = format!("{ONE_TASK} OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2");
    assert_eq!(found(&mpirun), "Open MPI 1/2");
    assert_eq!(found(&format!("{mpirun} LOCAL_RANK=5 LOCAL_WORLD_SIZE=8")), "torchrun 5/8");
    assert_eq!(found(&format!("{mpirun} LOCAL_RANK=0 LOCAL_WORLD_SIZE=1")), "torchrun 0/1");
    assert_eq!(found(&format!("{mpirun} LOCAL_RANK=0")), "Open MPI 1/2");
    assert_eq!(found(&format!("{ONE_TASK} MPI_LOCALRANKID=0")), "Hydra 0/-");
    assert_eq!(found(&format!("{ONE_TASK} LOCAL_RANK=3 LOCAL_SIZE=4")), "DeepSpeed 3/4");
}

#[test]
fn a_batch_script_is_no_rank() {
    assert_eq!(found(BATCH), "- -/-");
    assert_eq!(found(&format!("{BATCH} SLURM_STEP_ID=4294967290")), "- -/-");
    assert_eq!(found(&format!("{BATCH} SLURM_STEP_ID=0 SLURM_STEP_TASKS_PER_NODE=4")), "Slurm 0/4");
    assert_eq!(found(ONE_TASK), "Slurm 0/1");
}

#[test]
fn an_outer_launcher_with_one_task_yields() {
    let hydra = "MPI_LOCALRANKID=0 MPI_LOCALNRANKS=1";
    assert_eq!(found(&format!("{hydra} FLUX_TASK_LOCAL_ID=2 FLUX_JOB_SIZE=4 FLUX_JOB_NNODES=1")), "Flux 2/4");
    let open_mpi = "OMPI_COMM_WORLD_LOCAL_RANK=0 OMPI_COMM_WORLD_LOCAL_SIZE=1";
    assert_eq!(found(&format!("{open_mpi} MPI_LOCALRANKID=2 MPI_LOCALNRANKS=4")), "Hydra 2/4");
    assert_eq!(found(&format!("{open_mpi} SLURM_LOCALID=0 SLURM_TASKS_PER_NODE=8")), "Open MPI 0/1");
    for outer in [BATCH, ONE_TASK, hydra, "SLURM_LOCALID=0"] {
        let nic = |rank| nics(&under(&format!("{outer} LOCAL_RANK={rank}")));
        assert_eq!(
            [0, 1, 2, 3].map(nic),
            [1, 2, 3, 4].map(|number| format!("mlx5_{number}:1 gid 0")),
            "{outer}"
        );
    }
}

#[test]
fn a_size_that_cannot_be_inferred_stays_unknown() {
    assert_eq!(found("FLUX_TASK_LOCAL_ID=1 FLUX_JOB_SIZE=7 FLUX_JOB_NNODES=2"), "Flux 1/-");
    assert_eq!(found("SLURM_LOCALID=5 SLURM_TASKS_PER_NODE=2"), "Slurm 5/-");
    assert_eq!((found("LOCAL_RANK=-1").as_str(), warnings(&under("LOCAL_RANK=-1")).as_str()), ("- -/-", ""));
}

#[test]
fn a_variable_that_cannot_be_understood_is_one_warning() {
    for (variables, culprit, left) in [
        ("LOCAL_RANK=x LOCAL_WORLD_SIZE=2", "LOCAL_RANK: \"x\"", "- -/-"),
        ("PALS_LOCAL_RANKID=99999", "PALS_LOCAL_RANKID: \"99999\"", "- -/-"),
        ("LOCAL_RANK=0 LOCAL_WORLD_SIZE=0", "LOCAL_WORLD_SIZE: \"0\"", "torchrun 0/-"),
        ("MPI_LOCALRANKID=4 MPI_LOCALNRANKS=4", "MPI_LOCALNRANKS: \"4\"", "Hydra 4/-"),
    ] {
        let selection = under(variables);
        assert_eq!((selection.warnings.len(), selection.nics.len(), found(variables).as_str()), (1, 1, left));
        assert_has(&warnings(&selection), &["ignored_variable", culprit]);
    }
}
