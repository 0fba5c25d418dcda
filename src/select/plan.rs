//! Every rank of a node at once.

use serde::Serialize;

use super::pool::Scene;
use super::{Locality, Nic, Rejection, Warning, WarningCode, gather, report, selection};
use crate::job::{Rank, check_rail_count, check_rank_count};
use crate::model::{CpuSet, Machine};
use crate::text::Label;
use crate::{Config, Job, Placement, Result};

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

/// Every rank's NICs, and every NIC's load.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// The ranks, by local rank.
    pub ranks: Vec<RankPlan>,
    /// The ports that ranks draw from.
    pub loads: Vec<NicLoad>,
    /// The other ports.
    pub rejected: Vec<Rejection>,
    /// What else the user should hear.
    pub warnings: Vec<Warning>,
}

/// One rank of a plan.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RankPlan {
    /// Its local rank.
    pub local_rank: u32,
    /// Its CPUs; `None` if unbound.
    pub cpus: Option<CpuSet>,
    /// Its GPU, by position in PCI order.
    pub gpu: Option<usize>,
    /// Its rails.
    pub nics: Vec<Nic>,
}

/// Who uses a port. This is a count of ranks, not a measure of traffic.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NicLoad {
    /// Its device.
    pub device: Label,
    /// Its number.
    pub port: u32,
    /// Its nominal rate.
    pub bandwidth_mbps: Option<u32>,
    /// The local ranks that use it.
    pub ranks: Vec<u32>,
}

impl Plan {
    /// Why no rank has a NIC, if that is so.
    pub fn failure(&self) -> Option<String> {
        self.loads.is_empty().then(|| selection::none_usable(&self.rejected))
    }
}

impl NicLoad {
    /// `mlx5_0:1`, ready to print.
    pub fn name(&self) -> String {
        format!("{}:{}", self.device, self.port)
    }
}

impl RankPlan {
    /// Whether any of its NICs is on another socket.
    pub fn is_far(&self) -> bool {
        self.nics.iter().any(|nic| nic.locality == Locality::Remote)
    }
}

/// Plans a node whose ranks run at `placements`.
pub fn plan(
    machine: &Machine,
    config: &Config,
    placements: &[Placement],
    knowledge: Knowledge,
) -> Result<Plan> {
    check_rank_count(placements.len().try_into().unwrap_or(u32::MAX))?;
    let Job { rails, destination, accelerator_rank, .. } = config.job;
    let local_size = Some(placements.len() as u32);
    let job = Job { local_rank: Some(0), local_size, rails, destination, accelerator_rank, ..Job::default() };
    let (_, seats) = Job { peers: placements.to_vec(), ..job.clone() }.seats(machine)?;

    let scene = Scene { machine, config };
    let mut pool = gather(scene, &job);
    let candidates = &pool.candidates;
    let together = || {
        config.rules.assign_all(scene, candidates, &seats, &job).filter(|_| knowledge == Knowledge::Everyone)
    };
    let one_by_one = |(local_rank, seat)| {
        let peers = if knowledge == Knowledge::Everyone { &seats[..] } else { &[] };
        let job = Job { local_rank: Some(local_rank), job_rank: Some(local_rank), ..job.clone() };
        let chosen = config.rules.assign(scene, candidates, &Rank { job: &job, seat, peers });
        // Some policies give a rank every port unasked.
        check_rail_count(seats.len(), chosen.len()).map(|()| chosen)
    };
    let chosen = match candidates.is_empty() {
        true => vec![Vec::new(); seats.len()],
        false => together().map_or_else(|| (0..).zip(&seats).map(one_by_one).collect(), Ok)?,
    };

    let mut loads: Vec<NicLoad> = candidates
        .iter()
        .map(|candidate| NicLoad {
            device: candidate.at.device.name.clone(),
            port: candidate.at.port.number,
            bandwidth_mbps: candidate.at.port.bandwidth_mbps(),
            ranks: Vec::new(),
        })
        .collect();
    let mut ranks = Vec::with_capacity(seats.len());
    for ((local_rank, seat), chosen) in (0..).zip(seats.iter()).zip(&chosen) {
        chosen.iter().for_each(|&position| loads[position].ranks.push(local_rank));
        let nics = report::nics(scene, candidates, seat, chosen);
        ranks.push(RankPlan { local_rank, cpus: seat.cpus.clone(), gpu: seat.gpu, nics });
    }

    let mut warnings = report::node_warnings(machine, &mut pool);
    warnings.extend(report::fewer_rails(rails, loads.len()));
    let far: CpuSet = ranks.iter().filter(|rank| rank.is_far()).map(|rank| rank.local_rank).collect();
    if !far.is_empty() {
        warnings.push(
            WarningCode::RemoteNic.saying(format!("these ranks use a remote NIC, on another socket: {far}")),
        );
    }
    Ok(Plan { ranks, loads, rejected: report::rejections(pool.refused), warnings })
}
