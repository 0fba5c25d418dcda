//! For a rank that knows only its own place: the usual layouts that the node may be in.
//!
//! Every rank lists the same layouts in the same order, and stops at the first that puts a rank of its
//! number where it is. What ranks cannot tell apart they answer alike, so the answers fit together.

use std::collections::BTreeMap;

use index_vec::index_vec;

use super::balance::RankIndex;
use super::distance::{DistancesFrom, RankLocation};
use super::planner::Scenarios;
use crate::job::layout::{self, Distribution};
use crate::job::{Job, Layout, Rank, gpu};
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
/// rank to round-robin, because that is as good or because its numbering is unknown.
pub(super) fn scenarios(
    machine: &Machine,
    pool: &Candidates<'_>,
    rank: &Rank<'_>,
) -> Option<(Scenarios, RankIndex)> {
    let (job, numbering) = (rank.job, Numbering::of(rank.job));
    if let Some(gpu) = rank.placement.gpu {
        let mut builder = Builder::new(machine);
        let own = builder.with_gpus(gpu, numbering)?;
        return Some((builder.scenarios, own));
    }
    let location = RankLocation::of(machine, rank.placement);
    let are_all_placed_by_cpus = location.gpus.is_empty() && job.assumed_gpus.is_empty();
    if job.package_rank.is_some() && are_all_placed_by_cpus && round_robin_is_best(machine, pool, &location) {
        return None;
    }
    Some(by_cpus(machine, rank, numbering?))
}

/// The same for a rank without a GPU, which is taken to be alone if its numbering is unknown.
pub(super) fn likeliest(machine: &Machine, rank: &Rank<'_>) -> (Scenarios, RankIndex) {
    by_cpus(machine, rank, Numbering::of(rank.job).unwrap_or(Numbering { rank: 0, size: 1 }))
}

fn by_cpus(machine: &Machine, rank: &Rank<'_>, numbering: Numbering) -> (Scenarios, RankIndex) {
    let location = RankLocation::of(machine, rank.placement);
    if let Some(cpus) = &rank.placement.cpus
        && location.gpus.is_empty()
        && !location.nodes.is_empty()
    {
        let mut builder = Builder::new(machine);
        let own = builder.with_cpus(cpus, numbering, rank.job);
        return (builder.scenarios, own);
    }
    (Scenarios::only(index_vec![location; numbering.size]), numbering.rank.into())
}

impl Numbering {
    fn of(job: &Job) -> Option<Self> {
        Some(Self { rank: job.local_rank? as usize, size: job.local_size? as usize })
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

    /// As [`Builder::with_gpus`] knows it: by its number only where ranks outnumber the GPUs.
    fn assuming(machine: &Machine, numbering: Numbering, gpu: GpuIndex) -> Self {
        Self::on_gpu(machine, (numbering.size > machine.gpus.len()).then_some(numbering.rank), gpu)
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

impl<'a> Builder<'a> {
    fn new(machine: &'a Machine) -> Self {
        Self { machine, scenarios: Scenarios::default(), known: BTreeMap::new() }
    }

    /// The rank that is `identity`, or that an earlier scenario described without its core.
    fn find(&self, identity: &Identity) -> Option<RankIndex> {
        self.known.get(&identity.without_core()).or_else(|| self.known.get(identity)).copied()
    }

    fn add_scenario(&mut self, identities: impl IntoIterator<Item = Identity>) -> &[RankIndex] {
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
        self.scenarios.scenario_ranks.last().map_or(&[], Vec::as_slice)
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
            // The job has only some of the GPUs, perhaps just this one.
            self.add_scenario((0..size).map(|rank| Identity::on_gpu(machine, Some(rank), gpu)));
            return self.find(&Identity::on_gpu(machine, Some(rank), gpu));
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

    fn with_cpus(&mut self, cpus: &CpuSet, numbering: Numbering, job: &Job) -> RankIndex {
        let (machine, topology) = (self.machine, &self.machine.topology);
        let Numbering { rank, size } = numbering;
        let own = Identity { package_rank: job.package_rank, ..Identity::on_cpus(machine, rank, cpus) };
        let ranks_at = |bindings: &[CpuSet]| bound_ranks(machine, bindings, job);

        // Peers that assume a GPU plan among the GPUs alone, so their answers are fixed first.
        for (rank, &gpu) in job.assumed_gpus.iter().enumerate() {
            let peer = Numbering { rank, size };
            if self.find(&Identity::assuming(machine, peer, gpu)).is_none() {
                self.with_gpus(gpu, Some(peer));
            }
        }

        for layout in [Layout::NumaBlock, Layout::NumaCyclic, Layout::SocketBlock, Layout::SocketCyclic] {
            self.add_scenario(
                ranks_at(&layout.on_domains(topology, size)).iter().map(Identity::without_core),
            );
            if let Some(own) = self.find(&own) {
                return own;
            }
        }
        let width = cpus.intersection(&topology.cores).len().max(1);
        // Launchers oversubscribe single cores, but so many wide bindings are one mask.
        let has_room = width == 1 || size * width <= topology.cores.len();
        let by_core =
            if has_room { &[Layout::SocketCyclic, Layout::SocketBlock, Layout::Packed][..] } else { &[] };
        for layout in by_core {
            self.add_scenario(ranks_at(&layout.on_cores(topology, size, width)));
            if let Some(own) = self.find(&own) {
                return own;
            }
        }

        // The job has only a part of the node: a run of cores, or else one mask for all its ranks.
        let run = layout::packed_around(topology, cpus, rank, size);
        let mut ranks = ranks_at(&run.unwrap_or_else(|| vec![cpus.clone(); size]));
        ranks[rank] = own;
        self.add_scenario(ranks)[rank]
    }
}

/// The ranks of `job`, if it has these bindings.
fn bound_ranks(machine: &Machine, bindings: &[CpuSet], job: &Job) -> Vec<Identity> {
    let sockets = &machine.topology.sockets;
    let mut on_socket = vec![0; sockets.len()];
    let mut ranks = Vec::with_capacity(bindings.len());
    for (local_rank, cpus) in bindings.iter().enumerate() {
        let mut identity = Identity::on_cpus(machine, local_rank, cpus);
        if job.package_rank.is_some() {
            let socket = sockets.iter().position(|socket| socket.cpus.intersects(cpus)).unwrap_or(0);
            identity.package_rank = Some(on_socket[socket]);
            on_socket[socket] += 1;
        }
        if let Some(&gpu) = job.assumed_gpus.get(local_rank)
            && gpu::is_near(machine, cpus, gpu)
        {
            identity = Identity::assuming(machine, Numbering { rank: local_rank, size: bindings.len() }, gpu);
        }
        ranks.push(identity);
    }
    ranks
}
