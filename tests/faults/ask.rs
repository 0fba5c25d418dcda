//! Asks as a rank does, and reads the answers.

use nicsel::edge::steering::Changes;
use nicsel::model::Machine;
use nicsel::{Job, Layout, Nic, Placement};

use crate::node::Node;

/// Ranks that know only their binding, their local rank and the local size. Under the GPU layout the ranks
/// are unbound and find their GPUs by themselves, as torchrun's do.
pub fn ranks(machine: &Machine, layout: Layout, count: u32) -> Vec<Job> {
    let bindings = if layout == Layout::Gpu { Layout::Unbound } else { layout };
    let placements = bindings.place(machine, count).unwrap();
    (0..).zip(placements).map(|(local_rank, placement)| rank(local_rank, count, placement)).collect()
}

pub fn rank(local_rank: u32, local_size: u32, placement: Placement) -> Job {
    let mut job = Job::default();
    (job.local_rank, job.local_size, job.placement) = (Some(local_rank), Some(local_size), placement);
    job
}

pub fn with_rails(job: &Job, rails: u32) -> Job {
    let mut job = job.clone();
    job.rails = Some(rails);
    job
}

pub fn devices(nics: &[Nic]) -> Vec<String> {
    nics.iter().map(|nic| nic.device.to_string()).collect()
}

/// The RDMA devices that a variable names, if the variable is set. UCX's may also name interfaces.
pub fn devices_in(changes: &Changes, variable: &str) -> Option<Vec<String>> {
    let (_, value) = changes.set.iter().find(|(name, _)| *name == variable)?;
    let items = value.trim_start_matches('=').split(',');
    let devices = items.map(|item| item.split(':').next().unwrap().to_owned());
    Some(devices.filter(|device| device.starts_with("mlx5_")).collect())
}

/// The devices that NCCL uses. Without its variable, those are all that work.
pub fn nccl(node: &Node, changes: &Changes) -> Vec<String> {
    let unsteered = node.ports.iter().filter(|port| port.is_live()).map(|port| port.device.clone());
    devices_in(changes, "NCCL_IB_HCA").unwrap_or(unsteered.collect())
}
