//! Every rank of a node at once.

use serde::Serialize;

use super::preference::Chosen;
use super::report;
use crate::base::text::{Label, join};
use crate::job::Rank;
use crate::model::{CpuSet, GpuIndex, PortId};
use crate::select::pool::{Candidate, Inputs, PerNic, Pool};
use crate::select::rules::Rules;
use crate::select::selection::{self, Locality, Nic};
use crate::select::verdict::{Rejection, Warning, WarningCode};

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

    /// A line for each rank, and for each port that is no rail.
    pub(crate) fn explanation(&self) -> Vec<String> {
        if let Some(failure) = self.failure() {
            return vec![failure];
        }
        let ranks = self
            .ranks
            .iter()
            .map(|rank| format!("local rank {}: {}", rank.local_rank, join(&rank.nics, ", ")));
        ranks.chain(self.rejected.iter().map(selection::rejection_line)).collect()
    }
}

impl NicLoad {
    fn idle(nic: &Candidate<'_>) -> Self {
        let PortId { device, port } = nic.at.id();
        Self { device, port, bandwidth_mbps: nic.at.port.bandwidth_mbps(), ranks: Vec::new() }
    }

    /// Its port.
    pub fn id(&self) -> PortId {
        PortId::new(&self.device, self.port)
    }

    /// `mlx5_0:1`, ready to print.
    pub fn name(&self) -> String {
        self.id().to_string()
    }
}

impl RankPlan {
    /// Whether any of its NICs is on another socket.
    pub fn is_far(&self) -> bool {
        self.nics.iter().any(|nic| nic.locality == Locality::Remote)
    }
}

/// The plan in which each of `ranks` was given its entry of `chosen`.
pub(super) fn of(
    inputs: Inputs<'_>,
    rules: &dyn Rules,
    pool: &Pool<'_>,
    ranks: &[Rank],
    chosen: &[Chosen],
) -> Plan {
    let mut loads: PerNic<NicLoad> = pool.candidates.iter().map(NicLoad::idle).collect();
    let mut plans = Vec::with_capacity(ranks.len());
    for ((local_rank, Rank { placement, .. }), chosen) in (0..).zip(ranks).zip(chosen) {
        for &nic in &chosen.rails {
            loads[nic].ranks.push(local_rank);
        }
        let nics = report::nics(inputs, rules, &pool.candidates, placement, chosen);
        let (cpus, gpu) = (placement.cpus.clone(), placement.gpu.map(GpuIndex::index));
        plans.push(RankPlan { local_rank, cpus, gpu, nics });
    }

    let mut warnings = report::warnings(inputs.machine, pool, ranks);
    let far: CpuSet = plans.iter().filter(|rank| rank.is_far()).map(|rank| rank.local_rank).collect();
    if !far.is_empty() {
        warnings.push(
            WarningCode::RemoteNic.saying(format!("these ranks use a remote NIC, on another socket: {far}")),
        );
    }
    Plan { ranks: plans, loads: loads.raw, rejected: report::rejections(pool.refused.clone()), warnings }
}
