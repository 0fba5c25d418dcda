//! The local rank and size, from the variables that launchers set.

use super::Job;
use crate::base::parse::Environment;
use crate::base::text::quote;
use crate::base::{Error, Result};

/// The variables of the local rank, the local size and the job-wide rank. Innermost launcher first:
/// ranks inherit the variables of whatever started their launcher.
const LAUNCHERS: [[&str; 3]; 9] = [
    TORCHRUN,
    ["OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_RANK"],
    ["MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_RANK"],
    ["MVP_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_SIZE", "MVP_COMM_WORLD_RANK"],
    ["MPI_LOCALRANKID", "MPI_LOCALNRANKS", "PMI_RANK"],
    ["PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", "PALS_RANKID"],
    FLUX,
    SLURM,
    // Job scripts often export this one by hand, without a size.
    ["LOCAL_RANK", "", "RANK"],
];
const TORCHRUN: [&str; 3] = ["LOCAL_RANK", "LOCAL_WORLD_SIZE", "RANK"];
const FLUX: [&str; 3] = ["FLUX_TASK_LOCAL_ID", "", "FLUX_TASK_RANK"];
const SLURM: [&str; 3] = ["SLURM_LOCALID", "", "SLURM_PROCID"];

pub(crate) fn job(environment: Environment<'_>) -> Result<Job> {
    let text = |name: &str| environment(name).filter(|value| !value.trim().is_empty());
    let number = |name: &str| match text(name) {
        // Training scripts use a local rank of -1 for "not distributed".
        Some(value) if value.trim() != "-1" => match value.trim().parse::<u32>() {
            Ok(number) => Ok(Some(number)),
            Err(_) => Err(Error::setting(format!("{name}: {} is not a whole number", quote(&value)))),
        },
        _ => Ok(None),
    };
    let hint = |name: &str| number(name).ok().flatten();

    for launcher @ [rank, size, job_rank] in LAUNCHERS {
        if launcher == TORCHRUN && text(size).is_none() {
            continue;
        }
        let Some(local_rank) = number(rank)? else { continue };
        let inferred = match launcher {
            FLUX => even_share(hint("FLUX_JOB_SIZE"), hint("FLUX_JOB_NNODES")),
            SLURM => ["SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE", "SLURM_NTASKS_PER_NODE"]
                .into_iter()
                .find_map(text)
                .and_then(|counts| tasks_on_node(&counts, hint("SLURM_NODEID"))),
            _ => None,
        };
        let local_size = number(size)?.or(inferred.filter(|&size| local_rank < size));
        return Ok(Job {
            local_rank: Some(local_rank),
            local_size,
            job_rank: hint(job_rank),
            ..Job::default()
        });
    }
    Ok(Job { job_rank: ["PMIX_RANK", "PMI_RANK"].into_iter().find_map(hint), ..Job::default() })
}

fn even_share(tasks: Option<u32>, nodes: Option<u32>) -> Option<u32> {
    (tasks?.checked_rem(nodes?)? == 0).then_some(tasks? / nodes?)
}

/// Reads Slurm's `4(x2),3`: four tasks on each of the first two nodes, then three.
fn tasks_on_node(counts: &str, node: Option<u32>) -> Option<u32> {
    let run = |item: &str| {
        let (tasks, nodes) = item.trim().split_once("(x").unwrap_or((item.trim(), "1)"));
        Some((tasks.parse::<u32>().ok()?, nodes.strip_suffix(')')?.parse::<u32>().ok()?))
    };
    let runs: Vec<(u32, u32)> = counts.split(',').map(run).collect::<Option<_>>()?;
    if let [(tasks, _)] = runs[..] {
        return Some(tasks);
    }
    let mut skip = node?;
    for (tasks, nodes) in runs {
        let Some(rest) = skip.checked_sub(nodes) else { return Some(tasks) };
        skip = rest;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &str) -> Result<(Option<u32>, Option<u32>)> {
        let lookup = |name: &str| {
            variables.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        job(&lookup).map(|job| (job.local_rank, job.local_size))
    }

    #[test]
    fn each_launcher_is_understood() {
        for variables in [
            "OMPI_COMM_WORLD_LOCAL_RANK=2 OMPI_COMM_WORLD_LOCAL_SIZE=3",
            "MPI_LOCALRANKID=2 MPI_LOCALNRANKS=3",
            "MV2_COMM_WORLD_LOCAL_RANK=2 MV2_COMM_WORLD_LOCAL_SIZE=3",
            "PALS_LOCAL_RANKID=2 PALS_LOCAL_SIZE=3",
            "FLUX_TASK_LOCAL_ID=2 FLUX_JOB_SIZE=12 FLUX_JOB_NNODES=4",
            "LOCAL_RANK=2 LOCAL_WORLD_SIZE=3",
            "SLURM_LOCALID=2 SLURM_NODEID=2 SLURM_STEP_TASKS_PER_NODE=4(x2),3,1 SLURM_TASKS_PER_NODE=9",
            "SLURM_LOCALID=2 SLURM_TASKS_PER_NODE=3(x16)",
        ] {
            assert_eq!(read(variables).unwrap(), (Some(2), Some(3)), "{variables}");
        }
    }

    #[test]
    fn the_innermost_launcher_wins_with_its_own_size() {
        let slurm = "SLURM_LOCALID=0 SLURM_TASKS_PER_NODE=1";
        let mpirun = format!("{slurm} OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2");
        assert_eq!(read(&mpirun).unwrap(), (Some(1), Some(2)));
        assert_eq!(read(&format!("{mpirun} LOCAL_RANK=5 LOCAL_WORLD_SIZE=8")).unwrap(), (Some(5), Some(8)));
        assert_eq!(read(&format!("{mpirun} LOCAL_RANK=0")).unwrap(), (Some(1), Some(2)));
        assert_eq!(read(&format!("{slurm} MPI_LOCALRANKID=3")).unwrap(), (Some(3), None));
    }

    #[test]
    fn a_size_that_cannot_be_inferred_stays_unknown() {
        assert_eq!(read("FLUX_TASK_LOCAL_ID=1 FLUX_JOB_SIZE=7 FLUX_JOB_NNODES=2").unwrap(), (Some(1), None));
        assert_eq!(read("SLURM_LOCALID=5 SLURM_TASKS_PER_NODE=2").unwrap(), (Some(5), None));
        assert_eq!(read("LOCAL_RANK=-1").unwrap(), (None, None));
    }

    #[test]
    fn a_garbled_rank_names_its_variable() {
        assert_eq!(
            read("PALS_LOCAL_RANKID=x").unwrap_err().to_string(),
            "PALS_LOCAL_RANKID: \"x\" is not a whole number"
        );
    }
}
