//! Checks a job against the machine and the limits.

use super::{CheckedPlacement, Job};
use crate::base::text::count;
use crate::base::{Error, Result, limits};
use crate::model::Machine;

/// A job's placements, checked against the machine.
pub(crate) struct CheckedJob<'a> {
    job: &'a Job,
    own: CheckedPlacement,
    pub peers: Vec<CheckedPlacement>,
}

/// The rank that NICs are chosen for.
pub(crate) struct Rank<'a> {
    pub job: &'a Job,
    pub placement: &'a CheckedPlacement,
    /// Empty, or the placement of every local rank.
    pub peers: &'a [CheckedPlacement],
}

impl<'a> CheckedJob<'a> {
    pub(crate) fn new(job: &'a Job, machine: &Machine) -> Result<Self> {
        check_numbers(job)?;
        let ports = machine.devices.iter().flat_map(|device| &device.ports);
        let ports = ports.filter(|port| port.gid_slots != Some(0)).count();
        let rails = if job.wants_share() { 1 } else { job.rails.unwrap_or(1) };
        check_rail_count(job.ranks_at_least(), ports.min(rails as usize))?;

        let cpus = machine.topology.cpus();
        let mut peers = Vec::with_capacity(job.peers.len());
        for (rank, peer) in job.peers.iter().enumerate() {
            let checked = peer.check(machine, &cpus);
            peers.push(checked.map_err(|error| error.about(format_args!("local rank {rank}")))?);
        }
        let own = match job.local_rank.and_then(|rank| peers.get(rank as usize)) {
            Some(own) => own.clone(),
            None => job.placement.check(machine, &cpus)?,
        };
        Ok(Self { job, own, peers })
    }

    pub(crate) fn rank(&self) -> Rank<'_> {
        Rank { job: self.job, placement: &self.own, peers: &self.peers }
    }
}

fn check_numbers(job: &Job) -> Result<()> {
    let refuse = |why: String| Err(Error::setting(why));
    let size = if job.peers.is_empty() { job.local_size } else { Some(job.peers.len() as u32) };
    if let Some(size) = size {
        check_rank_count(size)?;
    }
    if let Some(given) = job.local_size
        && Some(given) != size
    {
        let placed = count(job.peers.len(), "rank");
        return refuse(format!("the local size is {given}, but {placed} are placed"));
    }
    for (what, rank) in [("local rank", job.local_rank), ("package rank", job.package_rank)] {
        let Some(rank) = rank else { continue };
        if let Some(size) = size
            && rank >= size
        {
            return refuse(format!("{what} {rank} is not below the local size {size}"));
        }
        if rank >= limits::RANKS {
            return refuse(format!("{what} {rank} is past the limit of {} ranks", limits::RANKS));
        }
    }
    if job.rails == Some(0) {
        return refuse("rails is 0; it must be at least 1".into());
    }
    if job.local_rank.is_none() && !job.peers.is_empty() {
        return refuse("the peers' places need a local rank to go with them".into());
    }
    Ok(())
}

pub(crate) fn check_rank_count(ranks: u32) -> Result<()> {
    if (1..=limits::RANKS).contains(&ranks) {
        return Ok(());
    }
    Err(Error::setting(format!("{ranks} local ranks is outside the limits of 1 and {}", limits::RANKS)))
}

/// A plan takes memory for every rail of every rank.
pub(crate) fn check_rail_count(ranks: usize, rails: usize) -> Result<()> {
    if ranks * rails <= limits::RAILS_ON_NODE {
        return Ok(());
    }
    Err(Error::setting(format!(
        "{ranks} ranks of {rails} rails is past the limit of {} in all",
        limits::RAILS_ON_NODE
    )))
}
