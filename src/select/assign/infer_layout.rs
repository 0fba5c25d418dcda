//! For a rank that knows only its own place: the usual layouts that the node may be in.
//!
//! Every rank lists the same layouts in the same order, and stops at the first that puts a rank of its
//! number where it is. What ranks cannot tell apart they answer alike, so the answers fit together.

use std::collections::BTreeMap;

use index_vec::index_vec;

use super::balance::RankIndex;
use super::distance::{DistancesFrom, RankLocation};
use super::planner::Scenarios;
use crate::job::layout::Distribution;
use crate::job::{Layout, Rank};
use crate::model::{CpuSet, GpuIndex, Machine};
use crate::select::pool::Candidates;
use crate::select::selection::Locality;

/// What a rank can see of itself, and so all that its answer may depend on.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    local_rank: Option<usize>,
    location: RankLocation,
    package_rank: Option<u32>,
    /// Its socket's position, if it is bound to the whole of one.
    socket: Option<usize>,
    /// Its first core. Only layouts that say which cores ranks get can use it.
    core: Option<u32>,
}

/// A local rank, and the local size.
#[derive(Clone, Copy)]
struct Numbering {
    rank: usize,
    size: usize,
}

struct Builder<'a> {
    machine: &'a Machine,
    scenarios: Scenarios,
    known: BTreeMap<Identity, RankIndex>,
}

/// The scenarios up to the first that fits this rank, and which of their ranks it is. `None` leaves the
/// rank to round-robin: that is as good, or its numbering is unknown, or no usual layout fits it.
pub(super) fn scenarios(
    machine: &Machine,
    pool: &Candidates<'_>,
    rank: &Rank<'_>,
) -> Option<(Scenarios, RankIndex)> {
    let (job, location) = (rank.job, RankLocation::of(machine, rank.placement));
    let numbering = match (job.local_rank, job.local_size) {
        (Some(rank), Some(size)) => Some(Numbering { rank: rank as usize, size: size as usize }),
        _ => None,
    };
    let mut builder = Builder { machine, scenarios: Scenarios::default(), known: BTreeMap::new() };
    if let Some(gpu) = rank.placement.gpu {
        let own = builder.with_gpus(gpu, numbering)?;
        return Some((builder.scenarios, own));
    }
    let numbering = numbering?;
    match &rank.placement.cpus {
        Some(cpus) if !location.nodes.is_empty() => {
            if job.package_rank.is_some() && round_robin_is_best(machine, pool, &location) {
                return None;
            }
            let own = builder.with_cpus(cpus, numbering, job.package_rank)?;
            Some((builder.scenarios, own))
        }
        _ => Some((Scenarios::only(index_vec![location; numbering.size]), numbering.rank.into())),
    }
}

/// Whether round-robin by package rank is the optimum in every layout: each socket has NICs of its own,
/// and is one NUMA node.
fn round_robin_is_best(machine: &Machine, pool: &Candidates<'_>, own: &RankLocation) -> bool {
    let has_own_nics = |socket: &CpuSet| {
        let location = RankLocation::of_cpus(machine, socket);
        if location.nodes.len() != 1 || machine.topology.numa_cpus(&location.nodes) != *socket {
            return false;
        }
        let distances = DistancesFrom::new(machine, &location);
        let localities: Vec<Locality> =
            pool.iter().map(|nic| distances.to(&nic.at.device.place).locality).collect();
        localities.contains(&Locality::NumaNode) && !localities.contains(&Locality::Unknown)
    };
    own.nodes.len() == 1 && machine.topology.sockets.iter().all(|socket| has_own_nics(&socket.cpus))
}

impl Identity {
    fn on_gpu(machine: &Machine, local_rank: Option<usize>, gpu: GpuIndex) -> Self {
        Self { local_rank, location: RankLocation::of_gpu(machine, gpu), ..Self::default() }
    }

    fn on_cpus(machine: &Machine, local_rank: usize, cpus: &CpuSet) -> Self {
        let (topology, location) = (&machine.topology, RankLocation::of_cpus(machine, cpus));
        let mut socket = None;
        // Elsewhere the NUMA nodes already show whether a binding is a whole socket.
        if topology.numa_cpus(&location.nodes) != *cpus {
            socket = topology.sockets.iter().position(|socket| socket.cpus == *cpus);
        }
        Self { local_rank: Some(local_rank), location, package_rank: None, socket, core: cpus.first() }
    }

    fn without_core(&self) -> Self {
        Self { core: None, ..self.clone() }
    }
}

impl Builder<'_> {
    /// The rank that is `identity`, or that an earlier scenario described without its core.
    fn find(&self, identity: &Identity) -> Option<RankIndex> {
        self.known.get(&identity.without_core()).or_else(|| self.known.get(identity)).copied()
    }

    fn add_scenario(&mut self, identities: impl IntoIterator<Item = Identity>) {
        let mut ranks = Vec::new();
        for identity in identities {
            let rank = match self.find(&identity) {
                Some(rank) => rank,
                None => {
                    let rank = self.scenarios.locations.push(identity.location.clone());
                    self.known.insert(identity, rank);
                    rank
                }
            };
            ranks.push(rank);
        }
        self.scenarios.scenario_ranks.push(ranks);
    }

    fn with_gpus(&mut self, gpu: GpuIndex, numbering: Option<Numbering>) -> Option<RankIndex> {
        let (machine, gpus) = (self.machine, self.machine.gpus.len());
        if let Some(Numbering { rank, size }) = numbering
            && size > gpus
        {
            for distribution in [Distribution::Block, Distribution::Cyclic] {
                let ranks = distribution.positions(size, gpus).enumerate();
                self.add_scenario(
                    ranks.map(|(rank, (gpu, _))| Identity::on_gpu(machine, Some(rank), gpu.into())),
                );
                if let Some(own) = self.find(&Identity::on_gpu(machine, Some(rank), gpu)) {
                    return Some(own);
                }
            }
            return None;
        }

        // With a GPU each, the GPU is identity enough, whatever order the runtime gave them in.
        // The ranks may be on the first GPUs, spread evenly, or on any.
        let size = numbering.map_or(gpus, |numbering| numbering.size);
        for (ranks, among) in [(size, size), (size, gpus), (gpus, gpus)] {
            let used = (0..ranks).map(|rank| GpuIndex::new(rank * among / ranks));
            self.add_scenario(used.map(|gpu| Identity::on_gpu(machine, None, gpu)));
            if let Some(own) = self.find(&Identity::on_gpu(machine, None, gpu)) {
                return Some(own);
            }
        }
        None
    }

    fn with_cpus(
        &mut self,
        cpus: &CpuSet,
        numbering: Numbering,
        package_rank: Option<u32>,
    ) -> Option<RankIndex> {
        let (machine, topology) = (self.machine, &self.machine.topology);
        let own = Identity { package_rank, ..Identity::on_cpus(machine, numbering.rank, cpus) };
        let knows_package_rank = package_rank.is_some();

        for layout in [Layout::NumaBlock, Layout::NumaCyclic, Layout::SocketBlock, Layout::SocketCyclic] {
            let ranks =
                bound_ranks(machine, &layout.on_domains(topology, numbering.size), knows_package_rank);
            self.add_scenario(ranks.iter().map(Identity::without_core));
            if let Some(own) = self.find(&own) {
                return Some(own);
            }
        }
        let width = cpus.intersection(&topology.cores).len().max(1);
        for layout in [Layout::SocketCyclic, Layout::SocketBlock, Layout::Packed] {
            let bindings = layout.on_cores(topology, numbering.size, width);
            self.add_scenario(bound_ranks(machine, &bindings, knows_package_rank));
            if let Some(own) = self.find(&own) {
                return Some(own);
            }
        }
        // The last resort is a rank that differs only in its core.
        let alike = self.known.iter().filter(|(other, _)| other.without_core() == own.without_core());
        alike.map(|(_, &rank)| rank).max()
    }
}

/// The ranks of a job that has these bindings.
fn bound_ranks(machine: &Machine, bindings: &[CpuSet], knows_package_rank: bool) -> Vec<Identity> {
    let sockets = &machine.topology.sockets;
    let mut on_socket = vec![0; sockets.len()];
    let mut ranks = Vec::with_capacity(bindings.len());
    for (local_rank, cpus) in bindings.iter().enumerate() {
        let mut identity = Identity::on_cpus(machine, local_rank, cpus);
        if knows_package_rank {
            let socket = sockets.iter().position(|socket| socket.cpus.intersects(cpus)).unwrap_or(0);
            identity.package_rank = Some(on_socket[socket]);
            on_socket[socket] += 1;
        }
        ranks.push(identity);
    }
    ranks
}
