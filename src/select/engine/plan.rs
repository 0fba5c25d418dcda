//! Every rank of a node at once.

use serde::Serialize;

use super::preference::{Chosen, needs_favourite, with_one_rail};
use super::work::check_work;
use super::{node_ports, report};
use crate::base::Result;
use crate::base::text::{Label, join};
use crate::job::{
    CheckedJob, CheckedPlacement, Job, Knowledge, Placement, Rank, check_rail_count, check_rank_count,
};
use crate::model::{CpuSet, GpuIndex, PortId};
use crate::select::pool::{Candidate, Candidates, Inputs, PerNic, PoolIndex};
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

/// Plans a node whose ranks run at `placements`. `wishes` has what they all ask for.
pub(crate) fn plan(
    inputs: Inputs<'_>,
    rules: &dyn Rules,
    wishes: &Job,
    placements: &[Placement],
    knowledge: Knowledge,
) -> Result<Plan> {
    check_rank_count(placements.len().try_into().unwrap_or(u32::MAX))?;
    let Job { rails, destination, accelerator_rank, .. } = *wishes;
    let local_size = Some(placements.len() as u32);
    let job = Job { local_rank: Some(0), local_size, rails, destination, accelerator_rank, ..Job::default() };
    let placements =
        CheckedJob::new(&Job { peers: placements.to_vec(), ..job.clone() }, inputs.machine)?.peers;

    let mut pool = node_ports(inputs, rules, &job);
    check_work(inputs.machine, &job, pool.candidates.len(), knowledge)?;
    let assign = |job: &Job| assign_each(inputs, rules, &pool.candidates, job, &placements, knowledge);
    let mut chosen: Vec<Chosen> =
        assign(&job)?.into_iter().map(|rails| Chosen { rails, favourite: None }).collect();
    // A share has a NIC in every plane, and all of a GPU's for each rank on it.
    check_rail_count(chosen.len(), chosen.iter().map(|chosen| chosen.rails.len()).max().unwrap_or(0))?;
    if chosen.iter().any(|chosen| needs_favourite(rules, &chosen.rails)) {
        for (chosen, only) in chosen.iter_mut().zip(assign(&with_one_rail(&job))?) {
            chosen.favourite = only.first().copied();
        }
    }

    let mut loads: PerNic<NicLoad> = pool.candidates.iter().map(NicLoad::idle).collect();
    let mut ranks = Vec::with_capacity(placements.len());
    for ((local_rank, placement), chosen) in (0..).zip(placements).zip(chosen) {
        for &nic in &chosen.rails {
            loads[nic].ranks.push(local_rank);
        }
        let nics = report::nics(inputs, rules, &pool.candidates, &placement, &chosen);
        let gpu = placement.gpu.map(GpuIndex::index);
        ranks.push(RankPlan { local_rank, cpus: placement.cpus, gpu, nics });
    }

    let mut warnings = report::node_warnings(inputs.machine, &mut pool);
    warnings.extend(report::fewer_rails(rails, loads.len()));
    if ranks.iter().any(|rank| rank.gpu.is_some()) {
        warnings.extend(report::unknown_data_direct(inputs.node, &pool.candidates));
    }
    let far: CpuSet = ranks.iter().filter(|rank| rank.is_far()).map(|rank| rank.local_rank).collect();
    if !far.is_empty() {
        warnings.push(
            WarningCode::RemoteNic.saying(format!("these ranks use a remote NIC, on another socket: {far}")),
        );
    }
    Ok(Plan { ranks, loads: loads.raw, rejected: report::rejections(pool.refused), warnings })
}

/// Each rank's NICs, by local rank.
fn assign_each(
    inputs: Inputs<'_>,
    rules: &dyn Rules,
    pool: &Candidates<'_>,
    job: &Job,
    placements: &[CheckedPlacement],
    knowledge: Knowledge,
) -> Result<Vec<Vec<PoolIndex>>> {
    if pool.is_empty() {
        return Ok(vec![Vec::new(); placements.len()]);
    }
    if let Some(all) = rules.assign_all(inputs, pool, placements, job, knowledge) {
        return Ok(all);
    }
    let peers = if knowledge == Knowledge::Everyone { placements } else { &[] };
    let mut all = Vec::with_capacity(placements.len());
    for (local_rank, placement) in (0..).zip(placements) {
        let chosen = rules.assign(inputs, pool, &Rank { job: &job.of_rank(local_rank), placement, peers });
        // Some policies give a rank every port unasked.
        check_rail_count(placements.len(), chosen.len())?;
        all.push(chosen);
    }
    Ok(all)
}
