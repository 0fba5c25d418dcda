//! Refuses a request that would take too long to balance.

use crate::base::{Error, Result, limits};
use crate::job::Rank;
use crate::model::Machine;

/// Estimates the balancer's work for the job of `rank` on a node with `ports` usable ports. The estimate allows for a rank
/// that has to try every layout, so it is the same whatever the ranks know.
pub(super) fn check_work(machine: &Machine, rank: &Rank, ports: usize) -> Result<()> {
    // A rank with a GPU plans for every GPU.
    let ranks = rank.ranks_at_least().max(machine.gpus.len());
    let places = machine.topology.numa_with_cpus().count().max(machine.gpus.len()).clamp(1, ranks);
    // A share is planned as one rail for each rank. Ranks that ask for every port need no plan for their rails,
    // only one for the single port that each prefers.
    let each = rank.rails.map(|each| each as usize).filter(|&each| each < ports).unwrap_or(1);

    // Each rail of each rank is chosen among the ports, and may move ranks at any other place.
    let for_rails = ranks.saturating_mul(each).saturating_mul(ports + places);
    // Each place needs at least one search, over the way from every place to every port.
    let for_places = places.saturating_mul(places).saturating_mul(ports);
    if for_rails.saturating_add(for_places) <= limits::PLANNING_STEPS {
        return Ok(());
    }
    Err(Error::setting(format!(
        "planning {ranks} ranks of {each} rails each, on {ports} usable ports and {places} NUMA nodes or GPUs, \
         is past the limit of {} steps; include fewer ports or ask for fewer rails",
        limits::PLANNING_STEPS
    )))
}
