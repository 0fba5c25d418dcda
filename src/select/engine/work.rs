//! Refuses a request that would take too long to balance.

use crate::base::{Error, Result, limits};
use crate::job::{Job, Knowledge};
use crate::model::Machine;

/// How much more a rank has to do if it must try layouts.
const LAYOUTS: usize = 4;

/// Each rail of each rank is one search, over the node's `rails` as seen from every place that has ranks.
pub(super) fn check_work(machine: &Machine, job: &Job, rails: usize, knowledge: Knowledge) -> Result<()> {
    // A rank with a GPU plans for every GPU.
    let ranks = job.ranks_at_least().max(machine.gpus.len());
    let places = machine.topology.numa_with_cpus().count().max(machine.gpus.len()).clamp(1, ranks);
    // A share starts from one, and all of them leave nothing to choose.
    let each = job.rails.map(|each| each as usize).filter(|&each| each < rails).unwrap_or(1);
    let limit = limits::PLANNING_STEPS / if knowledge == Knowledge::Alone { LAYOUTS } else { 1 };
    if ranks.saturating_mul(each).saturating_mul(rails).saturating_mul(places) <= limit {
        return Ok(());
    }
    Err(Error::setting(format!(
        "{ranks} ranks x {each} rails each x {rails} usable ports x {places} NUMA nodes or GPUs is past the \
         limit of {limit}; include fewer ports"
    )))
}
