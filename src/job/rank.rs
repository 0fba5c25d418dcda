//! The rank that NICs are chosen for: a job, with its gaps filled and checked against the machine.

use std::net::IpAddr;
use std::sync::Arc;

use super::{CheckedPlacement, Job, RankReport};
use crate::base::text::count;
use crate::base::{Error, Result, limits};
use crate::model::GpuIndex;

/// The fields that [`Job`] also has are described there.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rank {
    pub local_rank: Option<u32>,
    pub local_size: Option<u32>,
    pub package_rank: Option<u32>,
    pub accelerator_rank: Option<u32>,
    pub job_rank: Option<u32>,
    pub destination: Option<IpAddr>,
    pub rails: Option<u32>,
    pub placement: CheckedPlacement,
    /// Empty, or the placement of every local rank.
    pub peers: Arc<[CheckedPlacement]>,
    /// False for a caller that names a destination or a GPU, and so knows whom its rails have to reach.
    pub keeps_to_planes: bool,
    /// The visible GPUs by ordinal, if this rank is far from the GPU of its number while other ranks may be near theirs.
    pub assumed_gpus: Vec<GpuIndex>,
    /// For a rank whose GPU is unknown, the GPUs that the rank may yet use.
    pub possible_gpus: Vec<GpuIndex>,
    /// Whether a number or CPUs were given, or the GPU is known. Any other process may be a launcher or a script.
    pub is_rank: bool,
    pub report: RankReport,
    /// A sentence on each variable that could not be understood.
    pub warnings: Vec<String>,
}

impl Rank {
    /// How many local ranks there are known to be.
    pub(crate) fn ranks_at_least(&self) -> usize {
        let up_to_own = self.local_rank.or(self.package_rank).unwrap_or(0) + 1;
        self.peers.len().max(self.local_size.unwrap_or(0).max(up_to_own) as usize)
    }

    pub(crate) fn wants_share(&self) -> bool {
        self.rails == Some(Job::RAILS_SHARE)
    }

    pub(crate) fn with_rails(&self, rails: Option<u32>) -> Self {
        Self { rails, ..self.clone() }
    }
}

pub(super) fn check_numbers(job: &Job) -> Result<()> {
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
