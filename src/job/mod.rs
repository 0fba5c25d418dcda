//! What is known about a rank and the ranks beside it.

pub(crate) mod gpu;
pub(crate) mod launcher;
pub(crate) mod layout;
mod placement;
mod rank;
mod report;
pub(crate) mod surroundings;

use std::net::IpAddr;

pub use self::layout::Layout;
pub(crate) use self::placement::CheckedPlacement;
pub use self::placement::{Binding, GpuId, Placement};
pub(crate) use self::rank::{Rank, check_rail_count, check_rank_count};
pub use self::report::{Provenance, RankReport};

/// One rank's request. Every part is optional; the more it has, the better the balance.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Job {
    /// Its position among the job's ranks on this node, from 0.
    pub local_rank: Option<u32>,
    /// How many of the job's ranks are on this node.
    pub local_size: Option<u32>,
    /// Its position among the local ranks on its socket.
    pub package_rank: Option<u32>,
    /// Its position among the ranks that share its GPU. Only the `ompi-ofi` policy uses it.
    pub accelerator_rank: Option<u32>,
    /// Its rank in the whole job, used where no local rank is known.
    pub job_rank: Option<u32>,
    /// Where it runs.
    pub placement: Placement,
    /// Where every local rank runs, this one included, by local rank.
    pub peers: Vec<Placement>,
    /// An address that it must reach: only ports in that address's subnet serve.
    pub destination: Option<IpAddr>,
    /// How many NICs it wants: a number, [`Job::RAILS_ALL`] or [`Job::RAILS_SHARE`].
    pub rails: Option<u32>,
}

/// What each rank of a plan knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Knowledge {
    /// Where every local rank is.
    #[default]
    Everyone,
    /// Only its own place, its local rank and the local size, as under the preload library.
    Alone,
}

impl Job {
    /// For `rails`: every NIC that the node uses.
    pub const RAILS_ALL: u32 = u32::MAX;
    /// For `rails`: what falls to the rank when all the node's rails are divided among its GPUs, or for a
    /// rank without a GPU, among the local ranks.
    pub const RAILS_SHARE: u32 = u32::MAX - 1;

    /// This job, with its gaps filled from `fallback`.
    #[doc(hidden)]
    pub fn or(&self, fallback: &Self) -> Self {
        let mut job = Self {
            local_rank: self.local_rank.or(fallback.local_rank),
            accelerator_rank: self.accelerator_rank.or(fallback.accelerator_rank),
            job_rank: self.job_rank.or(fallback.job_rank),
            placement: self.placement.or(&fallback.placement),
            destination: self.destination.or(fallback.destination),
            rails: self.rails.or(fallback.rails),
            ..self.clone()
        };
        if job.peers.is_empty() {
            job.peers.clone_from(&fallback.peers);
        }
        if job.local_size.is_none() && !job.peers.is_empty() {
            job.local_size = Some(job.peers.len() as u32);
        }
        // A size or a package rank belongs to the numbering of the local rank that it came with.
        if fallback.local_rank.is_none() || fallback.local_rank == job.local_rank {
            job.local_size = job.local_size.or(fallback.local_size);
            job.package_rank = job.package_rank.or(fallback.package_rank);
        }

        if job.placement.has_gpu() && !job.peers.iter().any(Placement::has_gpu) {
            // The peers' CPUs say nothing about who competes for the NICs beside a GPU.
            job.peers.clear();
        } else if let Some(own) = job.local_rank.and_then(|rank| job.peers.get(rank as usize)) {
            job.placement = Placement {
                gpu: own.gpu.or(job.placement.gpu.filter(|&gpu| gpu == GpuId::None)),
                ..own.clone()
            };
        }
        job
    }

    /// Its own placement, and then its peers'.
    pub(crate) fn placements(&self) -> impl Iterator<Item = &Placement> {
        std::iter::once(&self.placement).chain(&self.peers)
    }
}
